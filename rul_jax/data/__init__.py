"""Raw, time-stamped units from every source. Nothing here scales, labels, splits or uses JAX."""
