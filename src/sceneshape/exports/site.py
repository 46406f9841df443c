"""The files of a site that several photos share: ``site.glb`` for ``scene.glb``, and so on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sceneshape.derived.mesh import site_mesh
from sceneshape.derived.project import Project, project_of
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import OUTPUTS, Files, check_outputs
from sceneshape.exports.gltf import glb
from sceneshape.exports.obj import mesh_files
from sceneshape.exports.ply import CLOUD_SIDE, ply, sample_points

SITE = "site"


def site_files(scenes: Sequence[Reconstruction], outputs: Iterable[str] | str) -> Files:
    """Those of the outputs that show a whole site. The others belong to single photos."""
    # Each photo has its own copy of a hedge or of the far hills, so only one photo's are shown.
    free = tuple(s for s in scenes[0].site.free_surfaces if s.view == scenes[0].view.id)
    site = replace(scenes[0].site, free_surfaces=free)
    shown, files = [replace(scene, site=site) for scene in scenes], Files()
    for name in check_outputs(outputs):
        if name == "glb":
            files[f"{SITE}.glb"] = glb(site_mesh(shown), shown)
        elif name == "obj":
            files |= mesh_files(site_mesh(shown), SITE)
        elif name == "ply":
            side = round(2 * CLOUD_SIDE / np.sqrt(len(scenes) + 3))
            files[f"{SITE}.ply"] = ply(np.concatenate([sample_points(s, side)[1] for s in scenes]))
        elif OUTPUTS[name].of_project:
            encoded = OUTPUTS[name].imported()(_project(shown))
            files |= {own.replace("scene.", f"{SITE}."): data for own, data in encoded.items()}
    return files


def _project(scenes: Sequence[Reconstruction]) -> Project:
    """With a number for each wall that any photo lists, and the map frame of the first with one."""
    projects = [project_of(scene) for scene in scenes]
    walls = sorted({id for own in projects for id in own.facades.values()})
    placed = max(projects, key=lambda own: (bool(own.placement), own.turn_to_north is not None))
    return replace(placed, name=SITE, facades=dict(enumerate(walls)))
