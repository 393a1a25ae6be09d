"""Folds, metrics and studies."""
