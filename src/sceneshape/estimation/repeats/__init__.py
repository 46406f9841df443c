"""What copies of one element say about the lens and about the surface that they lie on."""
