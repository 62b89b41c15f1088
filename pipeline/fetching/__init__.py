"""Downloading the public inputs."""
