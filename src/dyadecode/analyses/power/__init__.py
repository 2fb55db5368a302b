"""Power of the real tests, from simulation."""
