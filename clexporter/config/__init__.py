"""Flags, variables and the config file, read into `Settings` and a `Policy`."""
