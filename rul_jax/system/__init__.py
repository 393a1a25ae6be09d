"""Safe writing, signals, devices and processes."""
