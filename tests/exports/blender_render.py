"""Run inside Blender: render each folder's scene.glb, make a sun study, and import its OBJ."""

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


def render(path, width, height):
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 1, False, 0.01
    scene.cycles.max_bounces, scene.view_settings.view_transform = 0, "Standard"
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def sun_study(folder):
    """100 m round the origin from straight above, with the sun 45° high toward +Y."""
    bpy.ops.object.light_add(type="SUN", rotation=(-np.pi / 4, 0, 0))
    bpy.context.object.data.energy, bpy.context.object.data.angle = 4, 0
    bpy.ops.object.camera_add(location=(0, 0, 90))
    bpy.context.scene.camera = bpy.context.object
    bpy.context.object.data.type, bpy.context.object.data.ortho_scale = "ORTHO", 100
    render(folder / "sun.png", 100, 100)


def show_texture_unlit():
    tree = bpy.data.materials["photo"].node_tree
    colour = tree.nodes["Image Texture"].outputs["Color"]
    tree.links.new(colour, tree.nodes["Material Output"].inputs["Surface"])


for folder in map(Path, sys.argv[sys.argv.index("--") + 1 :]):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(folder / "scene.glb"))
    scene = bpy.context.scene
    sun_study(folder)
    show_texture_unlit()
    scene.camera = scene.objects["camera"]
    render(folder / "render.png", scene.camera["width_px"], scene.camera["height_px"])
    groups = {
        group.name: [list(group.location), sorted(child.name for child in group.children)]
        for group in scene.objects
        if group.type == "EMPTY"
    }
    found = {"glb": corners(), "groups": groups}

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.wm.obj_import(filepath=str(folder / "scene.obj"))
    bpy.context.view_layer.update()
    found |= {"obj": corners(), "texture": list(bpy.data.images[0].size)}
    (folder / "blender.json").write_text(json.dumps(found))
