"""Commands that fetch and reproduce published studies."""
