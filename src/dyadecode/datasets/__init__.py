"""Adapters for known layouts, simulation and download."""
