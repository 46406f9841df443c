"""The four steps of "Scene Shape from Texture of Objects", and their loop."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from sceneshape.core.detections import CLASSES, Detections, Labelling
from sceneshape.core.outlines import trace
from sceneshape.core.photo import Photo, PhotoSource
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.world import to_world_frame
from sceneshape.estimation.builder import SceneBuilder
from sceneshape.estimation.caveats import caveats
from sceneshape.estimation.edits.details import edit_details
from sceneshape.estimation.edits.replay import to_kept_frame, with_edited_buildings
from sceneshape.estimation.lens import camera_prior
from sceneshape.estimation.repeats.focal import focal_of_copies
from sceneshape.estimation.subject import NO_STREET_OBJECTS, discounted, picture_kind
from sceneshape.estimation.turning import Turn, given_turns
from sceneshape.inputs.arguments import Arguments, read_arguments
from sceneshape.inputs.plausibility import check_given_metres
from sceneshape.model.view import OUTDOOR, View
from sceneshape.options import Options
from sceneshape.perception.corrections import added_objects, allowed, corrected
from sceneshape.perception.detector import load_model
from sceneshape.perception.lines import detect_lines
from sceneshape.perception.perceive import perceive
from sceneshape.perception.percept import BUILDING_PARTS, Region
from sceneshape.perception.repeats.matching import aligned, discover, find_like
from sceneshape.perception.runtime import one_blas_thread
from sceneshape.scene import Scene
from sceneshape.textures.labeler import first_labels, label_textures
from sceneshape.textures.proposals import propose

MOST_PASSES = 3
FAR_PERSON = 0.08  # of the photo's height
FEWEST_REPEATS, SURE = 3, 0.6  # a class repeats if so many of its objects score above this


def reconstruct(source: PhotoSource, **arguments: Unpack[Arguments]) -> Scene:
    """The 3D scene in a photo: a path, a Pillow image or an (H, W, 3) array.

    The keywords say what is already known, and are those of `sceneshape.Options`. Where the
    command line takes a file, a path will do. Raises `InputError` for what cannot be used.
    """
    return run(*read_arguments(source, **arguments))


def run(photo: Photo, options: Options) -> Scene:
    """`reconstruct`, for a photo and options that are already read."""
    return run_with_draft(photo, options)[0]


def run_with_draft(photo: Photo, options: Options) -> tuple[Scene, Draft]:
    """The scene, and the draft from which it can be fitted to a map or to other photos."""
    options.hints.check(*photo.size)
    with one_blas_thread():
        drafted = draft(observe(photo, options.model), options)
        scene = finish(drafted, options)
    return scene, drafted


def observe(photo: Photo, model: Path | None = None, turns: int | None = None) -> View:
    """Step 1: what the network and the line detector see. Its camera is not yet fitted.

    They look at the photo after so many quarter turns: by default, those that set it upright.
    """
    upright = Turn(turns or 0, photo.size).photo(photo)
    with ThreadPoolExecutor(1) as beside:
        detecting, percept = beside.submit(detect_lines, upright), perceive(upright, model)
    camera, lines = camera_prior(photo, Options()).camera, detecting.result()
    view = View(photo, camera, Pose(camera.level), percept=percept, lines=lines)
    view = replace(view, turns=turns or 0, kind=picture_kind(upright, percept, lines))
    if turns is None and photo.up is None and (guess := int(percept.upright.argmax())):
        turned = observe(photo, model, guess)  # a second look must confirm the guess
        if turned.percept and turned.percept.upright[0] > 0.5 and turned.kind == OUTDOOR:
            return turned
    return view


@dataclass(frozen=True, eq=False)
class Draft:
    """All that the user's edits leave as it is, in the level frame of the upright photo."""

    sketch: Reconstruction  # the camera, the ground and bare buildings
    furnish: Callable[[Reconstruction], Reconstruction]  # adds what lies on and before them
    unedited: Reconstruction  # the furnished sketch
    photo: Photo  # as it is stored


def interpret(view: View, options: Options, passes: int = MOST_PASSES) -> Scene:
    """Steps 2 to 4. The view may be that of an earlier scene: only what it perceived is read."""
    return finish(draft(view, options, passes), options)


def draft(view: View, options: Options, passes: int = MOST_PASSES) -> Draft:
    """The loop. It reads none of the edits among the hints."""
    stored, turn = view.photo, Turn(given_turns(options, view.turns), view.photo.size)
    if turn.count != view.turns:
        view = observe(stored, options.model, turn.count)
    assert view.percept, "the view is from `observe`, and was not loaded from a file"
    photo, options = turn.photo(stored), turn.options(options, stored)
    percept = corrected(view.percept, photo, options)
    masks = percept.ignored, percept.regions[..., Region.SKY] > 0.5
    ignored, sky = (trace(mask, (0, 0, *photo.size)) for mask in masks)
    view = replace(view, photo=photo, objects=(), textures=(), ignored=ignored, sky=sky)
    own = options.detections is None and options.detector is None

    def permitted(found: Detections) -> Detections:
        return allowed(found, percept, photo, options.hints)

    candidates = permitted(percept.candidates)
    if own:  # balconies and dormers are objects only for a user who trained on them
        boxed = load_model(options.model).boxed if options.model else []
        candidates = candidates[~np.isin(candidates.classes, [*{*BUILDING_PARTS} - {*boxed}])]
    no_street = np.isin(candidates.classes, CLASSES) & (own and view.kind in NO_STREET_OBJECTS)
    rejected, candidates = candidates[no_street], candidates[~no_street]
    candidates += added_objects(options.hints)
    known = np.isin(candidates.classes, CLASSES)
    pool, unknown = candidates[known], candidates[~known]
    focal = None
    if options.like:
        unknown += (copies := permitted(find_like(photo, percept, options.like)))
        if not (options.focal_px or options.fov or options.camera or photo.exif_focal_px):
            focal = focal_of_copies(copies, photo.size)
    builder = SceneBuilder(view, percept, options, focal)

    labelling, sketch = first_labels(pool, photo, percept, options.labeler), None  # step 2
    known_before = len(pool)
    for _ in range(passes - 1):  # step 4
        before, sketch = sketch, builder.sketch(labelling)  # step 3
        if before is sketch and not labelling.accepted[known_before:].any():
            break  # the same scene, with no new object in it, would give the same labels
        known_before = len(pool)
        if own:
            pool += permitted(propose(photo, percept, labelling, pool, sketch))
        labelling = label_textures(pool, photo, percept, sketch, options.labeler)

    if own and not len(unknown) and not _repeats(labelling, photo.size[1]):
        unknown = permitted(discover(photo, percept))
    unknown = aligned(photo, unknown)

    def furnish(sketch: Reconstruction) -> Reconstruction:
        return builder.scene(labelling.with_rejected(rejected), unknown, sketch)

    sketch = builder.sketch(labelling)
    return Draft(sketch, furnish, furnish(sketch), stored)


def finish(draft: Draft, options: Options) -> Scene:
    """The scene with the user's edits and scale, in the world frame."""
    turn = Turn(draft.sketch.view.turns, draft.photo.size)
    upright = turn.options(options, draft.photo)
    scene, storeys = with_edited_buildings(draft.sketch, draft.unedited, draft.furnish, upright)
    check_given_metres(scene, options)
    scene = discounted(edit_details(scene, storeys) if options.hints.edits else scene)
    warnings = *scene.photo.warnings, *caveats(scene), *scene.warnings
    scene = replace(scene, warnings=warnings).seen_as(scene)
    frame = to_kept_frame(scene, draft.unedited) if options.hints.edits else to_world_frame(scene)
    return Scene.of(turn.undone(scene.moved(frame), draft.photo, options.hints))


def _repeats(labelling: Labelling, height: int) -> bool:
    """Whether some known class repeats. Far people say nothing of the surface that matters."""
    found = labelling.detections
    far = (found.classes == "person") & (found.sizes[:, 1] < FAR_PERSON * height)
    classes = found.classes[labelling.accepted & (found.scores > SURE) & ~far]
    return bool(np.unique(classes, return_counts=True)[1].max(initial=0) >= FEWEST_REPEATS)
