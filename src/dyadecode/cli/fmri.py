"""Commands for confounds and brain maps."""
