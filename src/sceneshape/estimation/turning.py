"""A photo that lies on its side or upside down, with no tag to say so.

The fit takes the top of a photo to be up. So the photo and all that the user says of it are turned
upright for the fit, and its result is turned back. The site is in the world, and does not change.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera, quarter_turn, quarter_turns
from sceneshape.core.detections import Detections
from sceneshape.core.forms import Extrusion, Facets, Form, Plane, Relief
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.hints import AddedObject, Hints, Length
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject
from sceneshape.options import Options
from sceneshape.perception.corrections import check_detections

Shape = TypeVar("Shape", bound=shapely.Geometry)

POINT_HINTS = ("vertical", "horizontal", "ignore", "remove", "split", "join")
EDIT_PIXELS = ("at", "other_at", "pixel", "pixels", "eaves", "corners", "region")


def given_turns(options: Options, guess: int) -> int:
    """The quarter turns that set a photo upright. A given camera or verticals overrule `guess`."""
    if options.camera and options.camera.knows_up:
        return quarter_turns(options.camera.camera.up)
    across, down = abs(np.diff(np.reshape(options.hints.vertical, (-1, 2, 2)), axis=1)).sum((0, 1))
    return 0 if guess % 2 and down > across else guess


@dataclass(frozen=True)
class Turn:
    """Quarter turns anticlockwise, as by `np.rot90`, of a photo of this width and height."""

    count: int
    size: tuple[int, int]

    @property
    def back(self) -> Turn:
        width, height = self.size
        return Turn(-self.count % 4, (height, width) if self.count % 2 else self.size)

    def vectors(self, vectors: ArrayLike) -> Array:
        """Camera-frame vectors (..., 3)."""
        return np.asarray(np.asarray(vectors) @ quarter_turn(self.count).T)

    def pixels(self, pixels: ArrayLike) -> Array:
        """Pixels (..., 2)."""
        offsets = np.asarray(pixels, float) - np.divide(self.size, 2)
        return np.asarray(
            offsets @ quarter_turn(self.count)[:2, :2].T + np.divide(self.back.size, 2)
        )

    def boxes(self, boxes: ArrayLike) -> Array:
        """Boxes (..., 4)."""
        corners = self.pixels(np.reshape(boxes, (-1, 2, 2)))
        return np.sort(corners, axis=1).reshape(np.shape(boxes))

    def grid(self, values: Array) -> Array:
        return np.ascontiguousarray(np.rot90(values, self.count))

    def photo(self, photo: Photo) -> Photo:
        if not self.count:
            return photo
        up = photo.up and tuple(self.vectors(photo.up).tolist())
        return replace(photo, pixels=self.grid(photo.pixels), up=up)

    def camera(self, camera: Camera) -> Camera:
        """A camera for the photo, or for a resized copy of it."""
        own = Turn(self.count, (camera.width, camera.height))
        (width, height), (x, y) = own.back.size, own.pixels(camera.centre).tolist()
        return replace(camera, width=width, height=height, centre=(x, y), up=own.vectors(camera.up))

    def options(self, options: Options, photo: Photo) -> Options:
        """The options for the turned photo."""
        if not self.count:
            return options
        changes: dict[str, Any] = {"hints": self._hints(options.hints)}
        if options.fov:
            focal = photo.content_size[0] / 2 / np.tan(np.radians(options.fov) / 2)
            changes |= {"fov": None, "focal_px": float(focal)}
        if known := options.camera:
            changes["camera"] = replace(known, camera=self.camera(known.camera))
        if options.reference:
            ends = self._inside(np.reshape(options.reference[:4], (2, 2)))
            changes["reference"] = (*ends.ravel().tolist(), options.reference[4])
        if options.like:
            ends = np.sort(self._inside(np.reshape(options.like, (2, 2))), axis=0)
            changes["like"] = ends.ravel().tolist()
        if options.detections is not None:
            check_detections(options.detections, self.size)
            found = self._detections(options.detections)
            plain = Detections.from_boxes(found.classes, found.boxes).parts
            parts = np.where(found.poses[:, None, None] < 0, plain, found.parts)
            changes["detections"] = replace(found, parts=parts)
        for name in ("ignore", "depth"):
            if (values := getattr(options, name)) is not None:
                changes[name] = self.grid(values)
        return replace(options, **changes)

    def undone(self, scene: Reconstruction, photo: Photo, hints: Hints) -> Reconstruction:
        """The scene of the turned photo as that of `photo` itself, whose hints these are."""
        if not self.count:
            return scene
        back, view = self.back, scene.view
        return scene.updated(
            photo=photo,
            camera=back.camera(view.camera),
            pose=Pose(back.vectors(view.pose.rotation), view.pose.position),
            candidates=back._detections(view.candidates),
            objects=tuple(map(back._object, view.objects)),
            ignored=back._shape(view.ignored),
            sky=back._shape(view.sky),
            free_surfaces=tuple(map(back._surface, scene.site.free_surfaces)),
            hints=hints,
        )

    def _inside(self, pixels: Array) -> Array:
        """The turned pixels, clipped so that rounding leaves none below zero."""
        return np.asarray(self.pixels(pixels).clip(0))

    def _hints(self, hints: Hints) -> Hints:
        def turned(points: Any) -> Any:
            return points and self.pixels(points).tolist()

        def edited(edit: Any) -> Any:
            names = (field.name for field in fields(edit) if field.name in EDIT_PIXELS)
            return replace(edit, **{name: turned(getattr(edit, name)) for name in names})

        lists: dict[str, Any] = {kind: [*map(turned, getattr(hints, kind))] for kind in POINT_HINTS}
        return Hints(
            **lists,
            lengths=tuple(Length(turned(own.line), own.metres) for own in hints.lengths),
            add=tuple(AddedObject(a.class_name, self.boxes(a.box).tolist()) for a in hints.add),
            origin=turned(hints.origin),
            edits=tuple(map(edited, hints.edits)),
        )

    def _shape(self, shape: Shape) -> Shape:
        turned: Shape = shapely.transform(shape, self.pixels)
        return turned

    def _detections(self, found: Detections) -> Detections:
        return replace(found, boxes=self.boxes(found.boxes), parts=self.pixels(found.parts))

    def _object(self, seen: SceneObject) -> SceneObject:
        return replace(
            seen,
            box=self.boxes(seen.box),
            parts=self.pixels(seen.parts),
            position=self.vectors(seen.position),
            normal=self.vectors(seen.normal),
            geometry=seen.geometry and self._form(seen.geometry),
            outline=self._shape(seen.outline),
        )

    def _surface(self, surface: Surface) -> Surface:
        return replace(
            surface,
            geometry=self._form(surface.geometry),
            outline=self._shape(surface.outline),
            normal=self.vectors(surface.normal),
            support=self._shape(surface.support),
        )

    def _form(self, form: Form) -> Form:
        match form:
            case Plane():
                return replace(form, normal=self.vectors(form.normal))
            case Facets():
                return replace(form, normals=self.vectors(form.normals))
            case Extrusion():
                return replace(form, axis=self.vectors(form.axis), points=self.vectors(form.points))
            case Relief():
                x0, y0, x1, y1 = Turn(self.count, (0, 0)).boxes(form.bounds).tolist()
                normal = None if form.normal is None else self.vectors(form.normal)
                return Relief((x0, y0, x1, y1), self.grid(form.depths), normal)
