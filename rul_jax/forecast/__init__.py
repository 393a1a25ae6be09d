"""From evidence to hours left, a state and a damaged part."""
