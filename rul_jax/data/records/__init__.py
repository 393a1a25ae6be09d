"""What a plant writes down beside its recordings: units, events, logs and trends."""
