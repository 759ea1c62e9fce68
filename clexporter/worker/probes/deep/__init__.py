"""The tests that `check --level deep` adds to the quick ones. They verify, and time nothing."""
