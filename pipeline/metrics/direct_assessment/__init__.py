"""Direct assessment as WMT does it: from people's scores to a ranking of systems."""
