"""Making and checking a folder in which `dvc repro` runs."""
