"""Fast stand-ins for plain layers, for inference. Each has a test against the plain one."""
