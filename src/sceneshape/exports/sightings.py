"""``sightings.json``: the little of a scene that the join with footprints needs."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from sceneshape.core.errors import InputError
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.sightings import Sighting, sighting_of
from sceneshape.exports import SIGHTINGS_FILE, Files
from sceneshape.exports.scene_json import FORMAT, from_record, json_lines, plain, read_record


def sightings_files(scene: Reconstruction) -> Files:
    return sighting_file(sighting_of(scene))


def sighting_file(sighting: Sighting) -> Files:
    return {SIGHTINGS_FILE: json_lines({"format": FORMAT, **plain(sighting)})}


def read_sighting(path: Path) -> Sighting:
    record = read_record(path)
    try:
        sighting: Sighting = from_record(Sighting, record)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged") from error
    return replace(
        sighting, sky=sighting.sky.reshape(-1, 2), skyline=sighting.skyline.reshape(-1, 2)
    )
