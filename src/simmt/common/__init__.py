"""What model/, features/ and pipeline/ all use."""
