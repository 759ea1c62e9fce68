"""Tests on operands with all their bits in play, verified by a vote of the work-groups."""
