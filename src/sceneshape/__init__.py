"""A measurable, editable 3D scene from one photo."""
