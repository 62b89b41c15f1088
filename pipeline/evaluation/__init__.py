"""Translating test sets and scoring the result."""
