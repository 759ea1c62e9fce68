"""What can be read of this host without loading a driver."""
