"""The light probe: a few short launches beside a running job."""
