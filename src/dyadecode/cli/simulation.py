"""The command that simulates a study."""
