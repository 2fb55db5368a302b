"""The manifest and the recording, trial and feature tables."""
