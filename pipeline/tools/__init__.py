"""What is built beside the pipeline. No stage needs any of it."""
