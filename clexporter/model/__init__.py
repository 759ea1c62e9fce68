"""Frozen values that every other part exchanges. No I/O."""
