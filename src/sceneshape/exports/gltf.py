"""``scene.glb``: the mesh and the camera as binary glTF 2.0, with +Y up."""

from __future__ import annotations

import json
import struct
from typing import Any

from sceneshape.core.arrays import Array
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Z_UP_TO_Y_UP, quaternion
from sceneshape.derived.mesh import Node, build_mesh
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.world import reach
from sceneshape.exports import Files
from sceneshape.exports.images import jpeg
from sceneshape.exports.view import plain_camera, vertical_fov, view_files

FLOAT, UNSIGNED_INT = 5126, 5125
VERTICES, INDICES = 34962, 34963
LINEAR, LINEAR_MIPMAPS, CLAMP = 9729, 9987, 33071
UNLIT = "KHR_materials_unlit"
NEAR = 0.05  # metres
MATERIAL = {
    "name": "photo",
    "doubleSided": True,
    "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0},
    "extensions": {UNLIT: {}},
}
SAMPLER = {"magFilter": LINEAR, "minFilter": LINEAR_MIPMAPS, "wrapS": CLAMP, "wrapT": CLAMP}


def glb_files(scene: Reconstruction) -> Files:
    return {"scene.glb": glb(scene), **view_files(scene)}


def glb(scene: Reconstruction, texture_side: int | None = None) -> bytes:
    """The file's content, with the texture shrunk to `texture_side` if it is larger."""
    mesh, buffer = build_mesh(scene), _Buffer()
    nodes: list[dict[str, Any]] = []
    roots, surfaces = [], {}
    for index, node in enumerate(mesh.nodes):
        extras = {"surface": node.surface} if node.object is None else {"object": node.object}
        nodes.append({"name": node.name, "mesh": index, "extras": extras})
        if node.object is None:
            surfaces[node.surface] = nodes[-1]
        if node.object is not None and node.surface in surfaces:
            surfaces[node.surface].setdefault("children", []).append(index)
        else:
            roots.append(index)
    camera_node, camera = _camera(scene)
    document: dict[str, Any] = {
        "asset": {"version": "2.0", "generator": "sceneshape"},
        "scene": 0,
        "scenes": [{"nodes": [*roots, len(nodes)]}],
        "nodes": [*nodes, camera_node],
        "cameras": [camera],
    }
    if mesh.nodes:
        texture = Photo(mesh.texture).reduced(texture_side) if texture_side else mesh.texture
        image = {
            "name": "photo",
            "mimeType": "image/jpeg",
            "bufferView": buffer.view(jpeg(texture)),
        }
        document |= {
            "meshes": [_mesh(node, buffer) for node in mesh.nodes],
            "materials": [MATERIAL],
            "extensionsUsed": [UNLIT],
            "textures": [{"source": 0, "sampler": 0}],
            "samplers": [SAMPLER],
            "images": [image],
            "accessors": buffer.accessors,
            "bufferViews": buffer.views,
            "buffers": [{"byteLength": len(buffer.content)}],
        }
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    chunks = _chunk(b"JSON", text + b" " * (-len(text) % 4)) + _chunk(b"BIN\0", buffer.content)
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def _camera(scene: Reconstruction) -> tuple[dict[str, Any], dict[str, Any]]:
    view, pose = plain_camera(scene.camera), Z_UP_TO_Y_UP @ scene.pose.opengl_matrix[:3]
    node = {
        "name": "camera",
        "camera": 0,
        "rotation": quaternion(pose[:, :3]),
        "translation": pose[:, 3].tolist(),
        "extras": {"width_px": view.width, "height_px": view.height},
    }
    lens = {
        "yfov": vertical_fov(view),
        "aspectRatio": view.width / view.height,
        "znear": NEAR,
        "zfar": max(2 * reach(scene), 1000),
    }
    return node, {"name": "camera", "type": "perspective", "perspective": lens}


def _mesh(node: Node, buffer: _Buffer) -> dict[str, Any]:
    attributes = {
        "POSITION": buffer.accessor((node.vertices @ Z_UP_TO_Y_UP.T).astype("<f4")),
        "TEXCOORD_0": buffer.accessor(node.uv.astype("<f4")),
    }
    indices = buffer.accessor(node.faces.astype("<u4").reshape(-1, 1))
    primitive = {"attributes": attributes, "indices": indices, "material": 0}
    return {"name": node.name, "primitives": [primitive]}


def _chunk(kind: bytes, content: bytes | bytearray) -> bytes:
    return struct.pack("<I4s", len(content), kind) + content if content else b""


class _Buffer:
    """The binary chunk, with the views and accessors into it."""

    def __init__(self) -> None:
        self.content = bytearray()
        self.views: list[dict[str, int]] = []
        self.accessors: list[dict[str, Any]] = []

    def view(self, content: bytes, **more: int) -> int:
        place = {"buffer": 0, "byteOffset": len(self.content), "byteLength": len(content)}
        self.views.append(place | more)
        self.content += content + bytes(-len(content) % 4)
        return len(self.views) - 1

    def accessor(self, rows: Array) -> int:
        """Add (N, 1) uint32 indices, or (N, 2) or (N, 3) float32 attributes."""
        count, width = rows.shape
        accessor = {
            "bufferView": self.view(rows.tobytes(), target=INDICES if width == 1 else VERTICES),
            "componentType": UNSIGNED_INT if width == 1 else FLOAT,
            "type": "SCALAR" if width == 1 else f"VEC{width}",
            "count": count,
        }
        if width == 3:
            accessor |= {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        self.accessors.append(accessor)
        return len(self.accessors) - 1
