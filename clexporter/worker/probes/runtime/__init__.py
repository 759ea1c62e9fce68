"""What every test builds, launches, times and verifies through."""
