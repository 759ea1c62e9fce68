"""Reads --web.config.file, which has the format of the Prometheus exporter toolkit."""
