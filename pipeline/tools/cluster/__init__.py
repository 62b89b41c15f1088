"""`simmt repro`: jobs fill the work cache side by side, and one process at a time runs DVC."""
