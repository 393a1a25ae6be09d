"""The monitor: forecasts for data as it arrives, with a memory that outlasts the files."""
