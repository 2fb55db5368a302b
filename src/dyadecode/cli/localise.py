"""Commands that ask when and where the trace is."""
