"""Raw text in and detokenised text out, around a model that knows only lower-cased tokens."""
