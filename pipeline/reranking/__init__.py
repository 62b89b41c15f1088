"""N-best lists, the tuning of their weights, and a phrase-based system. None of it loads torch."""
