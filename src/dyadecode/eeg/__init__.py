"""From EEG files to features."""
