"""Qualitative shape from one photo: flat, convex, concave, cylindrical or saddle."""
