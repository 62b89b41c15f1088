"""Features made by, or for, other tools."""
