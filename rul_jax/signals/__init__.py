"""Named features, envelope spectra, duty, causal filters and windows."""
