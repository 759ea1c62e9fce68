"""Worker side: the verified benchmark. A test is a module beside its `.cl` file."""
