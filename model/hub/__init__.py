"""Translators that began as a T5, Marian or NLLB model. Their tokenisers need transformers."""
