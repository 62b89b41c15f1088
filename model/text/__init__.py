"""Raw text in and proper text out, around a model that knows only lower-cased tokens."""
