"""Textures of objects of no known class, and the surfaces that they lie on."""
