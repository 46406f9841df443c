"""Free surfaces: what no solid explains, placed by a depth prior."""
