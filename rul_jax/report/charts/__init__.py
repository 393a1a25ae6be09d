"""A unit's charts: what each shows, and how it is drawn as SVG or PNG."""
