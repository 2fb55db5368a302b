"""Whole-study jobs: run everything, freeze a plan, the demo."""
