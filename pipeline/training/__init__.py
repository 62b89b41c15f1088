"""Turning a system in `params.yaml` into a model folder."""
