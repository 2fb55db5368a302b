"""From BOLD runs to trial estimates, and from rows back to brain maps."""
