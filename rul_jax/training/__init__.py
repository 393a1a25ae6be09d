"""The training step and loop, stages and checkpoints."""
