"""Simultaneous multimodal machine translation as one DVC pipeline."""
