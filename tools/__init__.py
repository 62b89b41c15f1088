"""Scripts for building and maintaining the checkout."""
