"""The tests of a quick probe."""
