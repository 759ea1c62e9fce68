"""What processes share through the state directory: the store and the locks."""
