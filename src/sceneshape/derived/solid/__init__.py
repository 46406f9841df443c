"""A building as one closed shell with labelled faces, for the mesh and for city models."""
