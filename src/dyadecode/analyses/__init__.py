"""One module per question, each composed from the evaluation core."""
