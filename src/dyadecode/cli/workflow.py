"""Commands that go from plan to report."""
