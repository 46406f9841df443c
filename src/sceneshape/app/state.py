"""A scene as the page takes it. Points are in the world frame, and paths in the photo's pixels."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from sceneshape.app.buildings import describe_building, describe_openings, inner_pixel
from sceneshape.app.drawing import outline_path
from sceneshape.app.findings import findings
from sceneshape.app.wording import name_of
from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR
from sceneshape.derived.dimensions import thing_corners
from sceneshape.derived.lengths import PIXEL_SIGMA, SEAM_PIXELS, part_sigmas, pivot_of
from sceneshape.derived.mesh import bare_nodes
from sceneshape.derived.mesh.nodes import Node
from sceneshape.derived.reconstruction import Part, Reconstruction, once
from sceneshape.exports.scene_json import plain
from sceneshape.model.surface import Surface


@once
def scene_state(scene: Reconstruction) -> dict[str, Any]:
    nodes = bare_nodes(scene)
    return {
        "name": scene.photo.name,
        "camera": plain(scene.camera),
        "pose": plain(scene.pose),
        "distance": _distance(scene),
        "buildings": [describe_building(scene, building) for building in scene.buildings],
        "openings": [each for b in scene.buildings for each in describe_openings(b)],
        "things": [
            {"id": t.id, "name": t.class_name, "corners": thing_corners(t).round(3).tolist()}
            | {"position": plain(t.position), "size": plain(t.size)}
            for t in scene.site.things
        ],
        "parts": [_part(scene, part) for part in scene.parts],
        "sheets": list(_sheets(scene, nodes)),
        "mesh": _mesh(nodes),
        "findings": plain(findings(scene)),
        "warnings": scene.warnings,
        "hints": plain(scene.hints),
        "limits": {"far": FAR, "seam": SEAM_PIXELS, "pixel_sigma": PIXEL_SIGMA},
    }


def _part(scene: Reconstruction, part: Part) -> dict[str, Any]:
    """What the page needs to pick a part in the photo, and to measure on it."""
    ids: dict[str, Any]
    if isinstance(part, Surface):
        ids = {"surface": part.id, "building": part.building, "kind": part.kind}
        ids["at"] = inner_pixel(part)
    else:
        ids = {"object": scene.objects.index(part)}
    return ids | {
        "name": name_of(part),
        "assumed": isinstance(part, Surface) and part.evidence == Evidence.ASSUMED,
        "outline": outline_path(part.outline),
        "form": plain(part.geometry),
        "pivot": plain(pivot_of(scene, part)),
        "sigmas": plain(part_sigmas(scene, part)),
    }


def _sheets(scene: Reconstruction, nodes: Sequence[Node]) -> Iterator[dict[str, Any]]:
    """The free surfaces that stand, each with its outline in plan."""
    free = {s.id: s for s in scene.site.free_surfaces if s.kind != "ground"}
    for node in nodes:
        if node.object is None and node.surface in free:
            hull = shapely.multipoints(node.vertices[:, :2]).convex_hull
            ring = shapely.get_coordinates(hull.simplify(0.03)).round(2).tolist()
            yield {"surface": node.surface, "porous": free[node.surface].porous, "ring": ring}


def _mesh(nodes: Sequence[Node]) -> dict[str, Any]:
    """The nodes of the exported model. The page lays the photo over them itself."""

    def packed(arrays: list[Array], kind: str) -> str:
        return b64encode(b"".join(each.astype(kind).tobytes() for each in arrays)).decode()

    return {
        "vertices": packed([node.vertices for node in nodes], "<f4"),
        "faces": packed([node.faces for node in nodes], "<u4"),
        "nodes": [
            plain([n.kind, n.building, n.surface, n.object, len(n.vertices), len(n.faces)])
            for n in nodes
        ],
    }


def _distance(scene: Reconstruction) -> float:
    """The metres to most of what stands, on which the views centre."""
    standing = [p for p in scene.parts if not (isinstance(p, Surface) and p.kind == "ground")]
    parts = standing or scene.parts
    ranges = np.array([float(np.linalg.norm(pivot_of(scene, part))) for part in parts] or [10.0])
    areas = [part.outline.area for part in parts] or None
    return float(np.quantile(ranges, 0.5, weights=areas, method="inverted_cdf"))
