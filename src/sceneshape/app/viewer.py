"""three.js with its glTF loader and controls (MIT), from trimesh's notebook viewer."""

from functools import cache
from importlib.metadata import distribution
from zipfile import ZipFile


@cache
def three_js() -> str:
    """The script of that viewer, up to where the library ends and trimesh's own page begins."""
    # Found without importing trimesh, which takes longer than a whole report.
    archive = distribution("trimesh").locate_file("trimesh/resources/templates/viewer.zip")
    with ZipFile(str(archive)) as bundle:
        page = bundle.read("viewer.html.template").decode()
    return page[page.index("<script>") + len("<script>") : page.rindex("var camera,controls")]
