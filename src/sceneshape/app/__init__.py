"""Pages for people: one report a photo, and the index of a run."""
