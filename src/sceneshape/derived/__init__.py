"""What follows from a site: maps, the mesh, elevations and measurements."""
