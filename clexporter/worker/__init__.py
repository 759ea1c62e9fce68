"""All that loads a driver. It runs in a process of its own."""
