"""Sentences, their images and their boxes."""
