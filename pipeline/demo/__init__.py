"""Drawn scenes, and a small detector for them."""
