"""A small, editable, textured mesh of a site."""

from sceneshape.derived.mesh.build import bare_nodes, build_mesh, site_mesh
from sceneshape.derived.mesh.nodes import Mesh, Node

__all__ = ["Mesh", "Node", "bare_nodes", "build_mesh", "site_mesh"]
