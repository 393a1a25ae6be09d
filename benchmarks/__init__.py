"""Benchmarks against other libraries. Start with run.py."""
