"""Finding a unit's snapshot files and reading them through the cache."""
