"""Each kind of evidence as a factor of the joint problem. A docstring gives its equation."""
