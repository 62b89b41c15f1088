"""Every kind of system that evaluation can ask for translations."""
