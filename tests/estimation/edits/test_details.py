import pytest
from pytest import approx

from sceneshape.core.evidence import Evidence
from sceneshape.edits import Delete, Erase, Opening, Remove, Thing
from sceneshape.estimation.edits.sight import EditError


def test_openings_are_added_moved_and_removed(street):
    door = Opening(opening="door", corners=(street.pixel(2, 20, 2.1), street.pixel(1, 20, 0)))
    corners = street.pixel(-6, 20, 3), street.pixel(-4.5, 20, 6)
    moved = Opening(opening="window", corners=corners, at=street.pixel(-8.5, 20, 4))
    [window], [new] = (building.openings for building in street.edited(door, moved).buildings)
    assert (window.id, window.box) == (7, approx((5, 3, 6.5, 6), abs=1e-3))
    assert (new.kind, new.box, new.evidence) == (
        "door",
        approx((2, 0, 3, 2.1), abs=1e-3),
        Evidence.GIVEN,
    )
    gone = street.edited(door, Remove(what="opening", id=99, at=street.pixel(-8.5, 20, 4)))
    assert [[o.id for o in building.openings] for building in gone.buildings] == [[], [new.id]]
    assert len(street.edited(door, Delete(wall=201)).buildings) == 1
    with pytest.raises(EditError, match="overlap a door"):
        street.edited(door, door)
    with pytest.raises(EditError, match="no building's wall"):
        street.edited(Opening(opening="window", corners=(5, 5, 20, 20)))


def test_things_are_added_moved_and_removed(street):
    tree = Thing(thing="tree", pixel=street.pixel(-4, 15, 0))
    car, new = street.edited(tree, Thing(thing="car", id=8, plan=(1, 5))).site.things
    assert (car.id, *car.position, *car.size) == approx((8, 2, 10, -2, 4, 2, 1.5))
    assert (new.class_name, new.position) == ("tree", approx([-4, 15, -2], abs=1e-3))
    assert not street.edited(Remove(what="thing", id=8, at=street.pixel(3, 12, 1))).site.things
    with pytest.raises(EditError, match="inside building 1"):
        street.edited(Thing(thing="car", plan=(1, 12)))


def test_an_erased_region_loses_only_what_lies_in_it(street):
    scene = street.edited(Erase(region=[(0, 400), (1000, 400), (1000, 800), (0, 800)]))
    assert ([len(building.openings) for building in scene.buildings], scene.site.things) == (
        [0, 0],
        (),
    )
    scene = street.edited(Erase(region=[(500, 400), (1000, 400), (1000, 800), (500, 800)]))
    assert [len(building.openings) for building in scene.buildings] == [1, 0]
