"""``scene.obj`` with its material and texture. +Y is up, as importers of this format expect."""

from sceneshape.core.pose import Z_UP_TO_Y_UP
from sceneshape.derived.mesh import build_mesh
from sceneshape.derived.mesh.nodes import Mesh, weld
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Files
from sceneshape.exports.images import jpeg

MATERIAL = "newmtl photo\nKa 0 0 0\nKd 1 1 1\nKs 0 0 0\nillum 1\nmap_Kd {}-texture.jpg\n"


def obj_files(scene: Reconstruction) -> Files:
    return mesh_files(build_mesh(scene), "scene")


def mesh_files(mesh: Mesh, stem: str) -> Files:
    lines = ["# Metres. X runs along the main wall and Y is up.", f"mtllib {stem}.mtl"]
    first_point = first_uv = 1
    for node in mesh.nodes:
        points, faces = weld(node.vertices[node.faces])  # joined across the seams of the texture
        lines += [f"o {node.name}", "usemtl photo"]
        lines += [f"v {x:.5f} {y:.5f} {z:.5f}" for x, y, z in (points @ Z_UP_TO_Y_UP.T).tolist()]
        lines += [f"vt {u:.6f} {1 - v:.6f}" for u, v in node.uv.tolist()]
        corners = zip((faces + first_point).tolist(), (node.faces + first_uv).tolist(), strict=True)
        lines += [f"f {a}/{i} {b}/{j} {c}/{k}" for (a, b, c), (i, j, k) in corners]
        first_point, first_uv = first_point + len(points), first_uv + len(node.uv)
    return {
        f"{stem}.obj": ("\n".join(lines) + "\n").encode(),
        f"{stem}.mtl": MATERIAL.format(stem).encode(),
        f"{stem}-texture.jpg": jpeg(mesh.texture),
    }
