"""Learners for the core, and the scikit-learn estimators built on them."""
