"""Run inside Blender: render each folder's scene.glb through its camera, and import its OBJ."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np

np.bool = bool  # Blender 3.4's glTF importer uses this removed alias


def corners():
    """The lowest corner in the world of each mesh in the scene, by its name."""
    return {
        thing.name: np.min([thing.matrix_world @ v.co for v in thing.data.vertices], 0).tolist()
        for thing in bpy.context.scene.objects
        if thing.type == "MESH"
    }


for folder in map(Path, sys.argv[sys.argv.index("--") + 1 :]):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(folder / "scene.glb"))
    scene = bpy.context.scene
    scene.camera = next(thing for thing in scene.objects if thing.type == "CAMERA")
    scene.render.resolution_x = scene.camera["width_px"]
    scene.render.resolution_y = scene.camera["height_px"]
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 1, False, 0.01
    scene.view_settings.view_transform = "Standard"
    scene.render.filepath = str(folder / "render.png")
    bpy.ops.render.render(write_still=True)
    found = {"glb": corners()}

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.wm.obj_import(filepath=str(folder / "scene.obj"))
    bpy.context.view_layer.update()
    found |= {"obj": corners(), "texture": list(bpy.data.images[0].size)}
    (folder / "blender.json").write_text(json.dumps(found))
