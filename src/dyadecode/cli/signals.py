"""Commands that turn recordings into cleaned signals and features."""
