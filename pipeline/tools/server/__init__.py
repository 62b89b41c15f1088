"""The servers: one for models, with a page on which to try them, and one for human assessment."""
