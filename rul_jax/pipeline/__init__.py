"""Fitting a model, applying it to a unit, and its saved form."""
