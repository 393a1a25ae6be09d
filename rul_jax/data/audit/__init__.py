"""Which snapshots can be trusted, and how old the unit was at each."""
