"""The mesh as objects of the trimesh library."""

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from sceneshape.derived.mesh import build_mesh
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports.view import plain_camera


def to_trimesh(scene: Reconstruction) -> trimesh.Scene:
    """A geometry for each node of the mesh, and the camera that ``scene.glb`` has. Z is up."""
    view, texture = plain_camera(scene.camera), Image.fromarray(build_mesh(scene).texture)
    material = PBRMaterial("photo", baseColorTexture=texture, metallicFactor=0, doubleSided=True)
    result = trimesh.Scene(
        camera=trimesh.scene.Camera("camera", (view.width, view.height), (view.focal, view.focal)),
        camera_transform=scene.pose.opengl_matrix,
    )
    for building in scene.buildings:
        result.graph.update(f"building-{building.id}", matrix=np.eye(4))
    for node in build_mesh(scene).nodes:
        visual = TextureVisuals(np.array([0, 1]) + node.uv * [1, -1], material)
        mesh = trimesh.Trimesh(
            node.vertices.copy(), node.faces.copy(), visual=visual, process=False
        )
        group = None if node.building is None else f"building-{node.building}"
        result.add_geometry(mesh, node.name, node.name, parent_node_name=group)
    return result
