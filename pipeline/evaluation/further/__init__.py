"""Decoders that are not one of our networks alone. `listing.py` says which a workspace has."""
