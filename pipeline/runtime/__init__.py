"""What surrounds the work: the work cache, the code's identity, DVC's records and the machine."""
