"""Forecasts for folders of files: once, or as they arrive."""
