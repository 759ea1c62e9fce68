"""From a snapshot to metrics, JSON, the status page and the terminal."""
