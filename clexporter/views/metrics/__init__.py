"""From a snapshot of the host to the text that Prometheus scrapes."""
