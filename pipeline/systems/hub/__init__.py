"""Pretrained translators from the hub."""
