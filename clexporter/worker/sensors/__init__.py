"""Worker side: what NVML, sysfs, procfs and the kernel's log tell without opening a card."""
