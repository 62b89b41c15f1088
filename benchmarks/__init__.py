"""Measurements of time and memory, which are never tests."""
