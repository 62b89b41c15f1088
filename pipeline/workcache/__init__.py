"""The work cache: costly results, kept in pieces that are named by the content of their inputs."""
