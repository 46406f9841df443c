"""Grouping of candidate objects into textures, and what the scene says about each."""
