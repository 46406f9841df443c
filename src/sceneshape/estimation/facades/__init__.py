"""The openings, balconies, dormers and storeys of each building."""
