"""More training text: choosing its sentences, and having a teacher translate them."""
