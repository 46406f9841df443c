"""IFC files, checked against the schema's rules and built by Open CASCADE."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from sceneshape.core.evidence import Evidence
from sceneshape.derived.project import NO_BUILDING, Project
from sceneshape.model.opening import Installation
from sceneshape.model.site import Site

ifcopenshell = pytest.importorskip("ifcopenshell")
geom = pytest.importorskip("ifcopenshell.geom")
validate = pytest.importorskip("ifcopenshell.validate")
elements = pytest.importorskip("ifcopenshell.util.element")
ifc_files = pytest.importorskip("sceneshape.exports.ifc").ifc_files


def read(project, rules=False):
    model = ifcopenshell.file.from_string(ifc_files(project)["scene.ifc"].decode("ascii"))
    log = validate.json_logger()
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # the checker's own
        validate.validate(model, log, express_rules=rules)
    assert log.statements == []
    assert model.schema == "IFC4"
    return model


def built(product):
    settings = geom.settings()
    settings.set("use-world-coords", True)
    shape = geom.create_shape(settings, product)
    return trimesh.Trimesh(
        *(np.reshape(a, (-1, 3)) for a in (shape.geometry.verts, shape.geometry.faces))
    )


def test_a_house_has_storeys_walls_openings_and_a_roof(house):
    model = read(house)
    counts = {
        "BuildingStorey": 2,
        "Wall": 4,
        "Window": 7,
        "Door": 1,
        "OpeningElement": 8,
        "Roof": 1,
    }
    assert {kind: len(model.by_type(f"Ifc{kind}")) for kind in counts} == counts
    windows = model.by_type("IfcWindow")
    assert [elements.get_container(each).Elevation for each in windows] == [0] * 3 + [3] * 4
    assert {elements.get_type(each).Name for each in windows} == {"B0 W1"}
    evidence = [elements.get_pset(each, "sceneshape", "Evidence") for each in windows]
    assert evidence.count("inferred") == 1
    assert built(windows[3]).bounds == pytest.approx(np.array([[1, 0.15, 3.9], [2.2, 0.2, 5.5]]))

    front, rise = model.by_type("IfcWall")[0], 6 * np.tan(np.radians(30))
    net = 72 + 6 * rise - 6.5 * 1.92 - 3
    assert elements.get_pset(front, "Qto_WallBaseQuantities", "NetSideArea") == pytest.approx(
        net, abs=0.01
    )
    mesh = built(front)
    assert mesh.bounds == pytest.approx(np.array([[0, 0, 0], [12, 0.3, 6 + rise]]), abs=1e-3)
    assert mesh.area_faces[mesh.face_normals[:, 1] < -0.99].sum() == pytest.approx(net, abs=0.01)
    roof = built(model.by_type("IfcRoof")[0]).bounds
    assert roof == pytest.approx(np.array([[0, 0, 6], [12, 8, 6.05 + rise]]), abs=1e-3)


def test_wings_curves_and_dormers_keep_the_rules_and_their_places(street):
    model = read(street, rules=True)
    meshes = {each.Name: built(each) for each in model.by_type("IfcElement")}
    assert all(mesh.volume > 0 for mesh in meshes.values())
    assert {"dormer-20", "balcony-21"} <= set(meshes)
    for building in street.site.buildings:
        for wall in building.walls:
            for opening in wall.openings:
                middle = building.points(wall, np.reshape(opening.box, (2, 2)).mean(axis=0))
                gap = np.linalg.norm(meshes[f"{opening.kind}-{opening.id}"].centroid - middle)
                assert gap == pytest.approx(0.975 if opening.id == 3 else 0.175, abs=0.04)
    assert meshes["wall-41"].euler_number == 2 - 2 * 3  # three holes through the bow front


def test_a_dormers_pane_stands_clear_of_its_recess(street):
    model = read(street)
    meshes = {each.Name: built(each) for each in model.by_type("IfcElement")}
    out = np.append(street.site.buildings[0].walls[0].normals(0), 0)
    dormer = meshes["dormer-20"]
    back = (dormer.triangles_center[dormer.face_normals @ out > 0.99] @ out).min()
    assert (meshes["window-3"].vertices @ out).max() > back + 0.01


def test_each_balcony_is_an_element_of_its_own_storey(house):
    [building] = house.site.buildings
    parts = (
        Installation(20, "balcony", (1, 0.5, 3, 1.5), 1.0),
        Installation(21, "balcony", (1, 2.7, 3, 3.8), 1.0, Evidence.GIVEN),
    )
    wall = replace(building.walls[0], installations=parts)
    site = replace(house.site, buildings=(building.with_walls({wall.id: wall}),))
    model = read(replace(house, site=site))
    found = {
        each.Name: (elements.get_container(each).Elevation, elements.get_pset(each, "sceneshape"))
        for each in model.by_type("IfcBuildingElementProxy")
    }
    assert {name: (level, own["Evidence"]) for name, (level, own) in found.items()} == {
        "balcony-20": (0, "inferred"),
        "balcony-21": (3, "given"),
    }


def test_a_name_stays_text_and_ids_are_stable(house, awkward_name):
    first, again = (read(replace(house, name=awkward_name)) for _ in range(2))
    assert first.by_type("IfcProject")[0].Name == awkward_name
    assert first.by_type("IfcWall")[0].GlobalId == again.by_type("IfcWall")[0].GlobalId
    assert first.by_type("IfcWall")[0].GlobalId != read(house).by_type("IfcWall")[0].GlobalId


def test_no_building_gives_a_project_that_says_so():
    model = read(Project(Site(), "sky.jpg"))
    assert model.by_type("IfcProject")[0].Description == NO_BUILDING
    assert not model.by_type("IfcElement")
