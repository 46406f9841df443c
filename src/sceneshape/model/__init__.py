"""What a reconstruction is, as plain data. `sceneshape.estimation` finds it."""
