"""Each detection in the scene: on the wall behind it, or as a thing that stands."""
