"""Image encoders of timm and Hugging Face, as extractors."""
