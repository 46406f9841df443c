"""Where in the world: camera, walls, ground, scale."""
