"""The rules that turn listings and probes into what is known of a host. No I/O."""
