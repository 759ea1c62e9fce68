"""The schedule, systemd and the log."""
