"""Commands about the two brains."""
