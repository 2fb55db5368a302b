"""Ways to keep a lie decoder from firing on a confounded choice (Lee et al., 2024)."""
