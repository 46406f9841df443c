"""A scene's outputs as single files to download."""

from io import BytesIO
from pathlib import PurePath
from zipfile import ZipFile

from sceneshape.core.errors import InputError
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import OUTPUTS, output_files
from sceneshape.exports.scene_json import scene_files

MODEL = "scene.glb"
TITLES = {
    MODEL: "3D model (glTF)",
    "glb": "3D model with its backplate",
    "obj": "3D model (OBJ)",
    "ifc": "BIM model (IFC)",
    "cityjson": "City model (CityJSON)",
    "dxf": "Elevations (DXF)",
    "svg": "Elevations (SVG)",
    "facades": "Facade pictures and figures",
    "report": "Report",
    "ply": "Point cloud (PLY)",
    "maps": "Depth and other maps",
    "fspy": "Camera (fSpy)",
    "colmap": "Camera (COLMAP)",
    "coco": "Objects (COCO)",
    "scene": "Scene (JSON)",
}
DOWNLOADS = {name: title for name, title in TITLES.items() if name in (MODEL, "scene", *OUTPUTS)}
DOWNLOADS |= {name: name for name in OUTPUTS if name not in TITLES}


def download(scene: Reconstruction, name: str) -> tuple[str, bytes]:
    """The name and the content of an output's one file, or of a zip file of its several."""
    stem = PurePath(scene.photo.name).stem
    if name == MODEL:
        return f"{stem}.glb", output_files(scene, "glb")[MODEL]
    files = scene_files(scene) if name == "scene" else output_files(scene, name)
    if not files:
        raise InputError("this scene has nothing to put into that output")
    if len(files) == 1:
        [(file, content)] = files.items()
        return f"{stem}-{file}", content
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for file, content in files.items():
            archive.writestr(file, content)
    return f"{stem}-{name}.zip", buffer.getvalue()
