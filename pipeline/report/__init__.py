"""The results of all languages, as tables and one page."""
