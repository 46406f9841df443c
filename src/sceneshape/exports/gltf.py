"""``scene.glb``: the mesh and the camera as binary glTF 2.0, with +Y up."""

from __future__ import annotations

import json
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.forms import FAR
from sceneshape.core.pose import Z_UP_TO_Y_UP, quaternion
from sceneshape.derived.mesh import Mesh, Node, build_mesh
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Files
from sceneshape.exports.images import jpeg
from sceneshape.exports.view import plain_camera, vertical_fov
from sceneshape.model.building import Building
from sceneshape.model.site import Site

FLOAT, UNSIGNED_INT = 5126, 5125
VERTICES, INDICES = 34962, 34963
LINEAR, LINEAR_MIPMAPS, CLAMP = 9729, 9987, 33071
NEAR = 0.05  # metres
MATERIAL = {
    "name": "photo",
    "doubleSided": True,
    "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0},
}
SAMPLER = {"magFilter": LINEAR, "minFilter": LINEAR_MIPMAPS, "wrapS": CLAMP, "wrapT": CLAMP}


def glb_files(scene: Reconstruction) -> Files:
    return {"scene.glb": glb(build_mesh(scene), [scene])}


def glb(mesh: Mesh, scenes: Sequence[Reconstruction]) -> bytes:
    """The file for a mesh and the scenes that show it, whose cameras are "camera", "camera-1"..."""
    buffer = _Buffer()
    nodes, pivots = _nodes(mesh, scenes[0].site)
    camera_nodes, cameras = zip(*map(_camera, scenes, range(len(scenes))), strict=True)
    nodes += camera_nodes
    children = {child for node in nodes for child in node.get("children", ())}
    document: dict[str, Any] = {
        "asset": {"version": "2.0", "generator": "sceneshape"},
        "scene": 0,
        "scenes": [{"nodes": [index for index in range(len(nodes)) if index not in children]}],
        "nodes": nodes,
        "cameras": cameras,
    }
    if mesh.nodes:
        image = {
            "name": "photo",
            "mimeType": "image/jpeg",
            "bufferView": buffer.view(jpeg(mesh.texture)),
        }
        document |= {
            "meshes": _meshes(mesh.nodes, pivots, buffer),
            "materials": [MATERIAL],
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


def _nodes(mesh: Mesh, site: Site) -> tuple[list[dict[str, Any]], list[Array]]:
    """The mesh's nodes and then the buildings' groups, and the pivot of each of the former."""
    groups = {building.id: _group(building) for building in site.buildings}
    feet = {thing.id: Z_UP_TO_Y_UP @ thing.position for thing in site.things}
    nodes, pivots, surfaces = [], [], {}
    for index, node in enumerate(mesh.nodes):
        extras = {"surface": node.surface} if node.object is None else {"object": node.object}
        entry: dict[str, Any] = {"name": node.name, "mesh": index}
        entry["extras"] = extras | {"evidence": node.evidence.name.lower()}
        pivot = np.zeros(3)
        if node.building is not None:
            groups[node.building].setdefault("children", []).append(index)
            pivot = np.array(groups[node.building]["translation"])
            entry["extras"] |= {} if node.object is None else {"wall": node.surface}
        elif node.object is None:
            surfaces[node.surface] = entry
        elif node.surface is None:
            pivot = feet[node.object]
            entry["translation"] = pivot.tolist()
        elif node.surface in surfaces:
            surfaces[node.surface].setdefault("children", []).append(index)
        nodes.append(entry)
        pivots.append(pivot)
    return [*nodes, *groups.values()], pivots


def _group(building: Building) -> dict[str, Any]:
    """A building's node, whose pivot is the middle of its footprint at the height of its foot."""
    pivot = Z_UP_TO_Y_UP @ [*building.footprint.centroid.coords[0], building.foot]
    extras = {
        "building": building.id,
        "evidence": building.blocks[0].eaves_evidence.name.lower(),
        "height_m": round(float(building.height_m), 2),
        "roof": building.roof,
        "usable": building.usable,
    }
    extras |= {"storeys": building.storeys} if building.storeys else {}
    return {"name": f"building-{building.id}", "translation": pivot.tolist(), "extras": extras}


def _camera(scene: Reconstruction, index: int) -> tuple[dict[str, Any], dict[str, Any]]:
    view, pose = plain_camera(scene.camera), Z_UP_TO_Y_UP @ scene.pose.opengl_matrix[:3]
    name = f"camera-{index}" if index else "camera"
    node = {
        "name": name,
        "camera": index,
        "rotation": quaternion(pose[:, :3]),
        "translation": pose[:, 3].tolist(),
        "extras": {"width_px": view.width, "height_px": view.height},
    }
    lens = {
        "yfov": vertical_fov(view),
        "aspectRatio": view.width / view.height,
        "znear": NEAR,
        "zfar": 2 * FAR,
    }
    return node, {"name": name, "type": "perspective", "perspective": lens}


def _meshes(nodes: Sequence[Node], pivots: list[Array], buffer: _Buffer) -> list[dict[str, Any]]:
    counts = np.array([len(node.vertices) for node in nodes])
    points = np.vstack([node.vertices for node in nodes]) @ Z_UP_TO_Y_UP.T
    points = (points - np.repeat(pivots, counts, axis=0)).astype("<f4")
    faces = np.vstack([node.faces for node in nodes]).astype("<u4").reshape(-1, 1)
    accessors = (
        buffer.accessors_for(points, counts),
        buffer.accessors_for(np.vstack([node.uv for node in nodes]).astype("<f4"), counts),
        buffer.accessors_for(faces, np.array([node.faces.size for node in nodes])),
    )
    primitives = [
        {"attributes": {"POSITION": xyz, "TEXCOORD_0": uv}, "indices": indices, "material": 0}
        for xyz, uv, indices in zip(*accessors, strict=True)
    ]
    return [{"name": n.name, "primitives": [p]} for n, p in zip(nodes, primitives, strict=True)]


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

    def accessors_for(self, rows: Array, counts: Array) -> range:
        """Add (N, 1) uint32 indices, or (N, 2) or (N, 3) float32 attributes, in runs."""
        width, starts, first = rows.shape[1], counts.cumsum() - counts, len(self.accessors)
        use = {"target": INDICES} if width == 1 else {"target": VERTICES, "byteStride": 4 * width}
        shared = {
            "bufferView": self.view(rows.tobytes(), **use),
            "componentType": UNSIGNED_INT if width == 1 else FLOAT,
            "type": "SCALAR" if width == 1 else f"VEC{width}",
        }
        lows, highs = (bound.reduceat(rows, starts).tolist() for bound in (np.minimum, np.maximum))
        for start, count, low, high in zip(
            starts.tolist(), counts.tolist(), lows, highs, strict=True
        ):
            bounds = {"min": low, "max": high} if width == 3 else {}
            self.accessors.append(
                shared | {"byteOffset": 4 * width * start, "count": count} | bounds
            )
        return range(first, len(self.accessors))
