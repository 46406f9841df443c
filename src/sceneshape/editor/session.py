"""One open photo. The network runs once, and the fit again only when a hint of its own changes."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from sceneshape.app.state import scene_state
from sceneshape.app.verdicts import verdicts_of
from sceneshape.batch.privacy import found_arguments
from sceneshape.batch.publishing import unwritable
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.editor.history import History, Steps
from sceneshape.editor.library import Library, Source, missing_photo
from sceneshape.estimation.edits.sight import EditError, Sight
from sceneshape.hints import Hints
from sceneshape.inputs.arguments import read_options
from sceneshape.inputs.hints import SUFFIX, hints_beside, hints_from_json, hints_to_json
from sceneshape.inputs.numbers import read_number
from sceneshape.inputs.views import photo_views
from sceneshape.perception.runtime import one_blas_thread
from sceneshape.pipeline import Draft, draft, finish, observe
from sceneshape.scene import Scene

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
SHORTEST_TYPED = 0.02  # metres; it refuses "2,100 mm", which is read as 2.1 mm


class StaleError(InputError):
    """The hints have changed since the page last saw them."""


class Session:
    def __init__(self, library: Library, source: Source) -> None:
        if source.path is None:
            raise InputError(missing_photo(library.out))
        self.source = source
        photo, arguments = _read(library, source, source.path)
        beside = source.path.with_name(photo.name)
        hints = arguments.get("hints") or hints_beside(beside) or f"{beside}{SUFFIX}"
        self.history = History(Path(hints), library.out)
        self.history.read()  # a damaged file is reported before the network runs
        self._options = read_options(photo, beside, arguments | {"hints": Hints()})
        with one_blas_thread():
            self.view = observe(photo, self._options.model)
        self._draft = lru_cache(3)(self._fit)
        self._scene = lru_cache(3)(self._finish)

    def scene(self) -> Scene:
        """What `sceneshape reconstruct` gives now."""
        return self._scene(self.history.read().hints)

    def state(self) -> dict[str, Any]:
        return self._state(self.history.read())

    def change(self, request: dict[str, Any]) -> dict[str, Any]:
        """Make one change and save it. A ``preview`` is only shown.

        What is added takes the place of the hints of its kind whose indices are in ``replaces``.
        """
        try:
            with self.history.lock:
                steps = self.history.read()
                if request.get("revision") != steps.revision:
                    raise StaleError("this photo was changed elsewhere, and is now shown as it is")
                steps = self._changed(steps, request)
                if request.get("preview"):
                    return {"scene": scene_state(self._scene(steps.hints))}
                state = self._state(steps)
                self.history.write(steps)
        except OSError as error:
            raise unwritable(self.history.path, error) from error
        return state

    def _changed(self, steps: Steps, request: dict[str, Any]) -> Steps:
        action, kind = request.get("action"), str(request.get("kind"))
        if action in ("undo", "redo"):
            return steps.moved(1 if action == "redo" else -1)
        record = hints_to_json(steps.hints) | {"photo_size": list(self.view.photo.size)}
        if action not in ("add", "drop") or kind in ("format", "photo_size"):
            raise InputError("a change adds a hint, drops one, undoes or redoes")
        own, value = record.get(kind, []), request.get("value")
        if kind == "origin":
            record[kind] = value if action == "add" else None
        elif action == "add":
            replaced = request.get("replaces")
            replaced = replaced if isinstance(replaced, list) else []
            kept = (each for index, each in enumerate(own) if index not in replaced)
            record[kind] = [*kept, _with_metres(value)]
        else:
            record[kind] = [each for index, each in enumerate(own) if index != value]
        hints = hints_from_json(record)
        try:
            self._scene(hints)
        except InputError as error:
            if action == "drop" and self._shown(steps.hints)[1]:
                return steps.then(hints)  # hints that do not hold are dropped one by one
            new = action == "add" and kind == "edits"
            if new and isinstance(error, EditError) and error.number == len(hints.edits):
                raise InputError(error.reason) from None
            raise
        return steps.then(hints)

    def _state(self, steps: Steps) -> dict[str, Any]:
        scene, fault = self._shown(steps.hints)
        self.source.doubtful = [building.id for building in scene.buildings if building.doubtful]
        self.source.verdicts = verdicts_of(scene)
        return {
            "scene": scene_state(scene) | {"hints": hints_to_json(steps.hints)},
            "session": {
                "revision": steps.revision,
                "undo": steps.at > 0,
                "redo": steps.at + 1 < len(steps.records),
                "fault": fault,
                "file": self.history.path.name,
                "plan_axes": Sight(scene).plan_axes.tolist(),
            },
        }

    def _shown(self, hints: Hints) -> tuple[Scene, str | None]:
        """The scene, or else that without any hint and the reason."""
        try:
            return self._scene(hints), None
        except InputError as error:
            return self._scene(Hints()), str(error)

    def _finish(self, hints: Hints) -> Scene:
        hints.check(*self.view.photo.size)
        with one_blas_thread():
            fitted = self._draft(replace(hints, edits=(), origin=None, photo_size=None))
            return finish(fitted, replace(self._options, hints=hints))

    def _fit(self, hints: Hints) -> Draft:
        return draft(self.view, replace(self._options, hints=hints))


def _read(library: Library, source: Source, path: Path) -> tuple[Photo, dict[str, Any]]:
    arguments = found_arguments(source.arguments, source.folder or path.parent, path.parent)
    views = {view: (photo, own) for view, photo, own in photo_views(path, arguments)}
    if not source.view and "" not in views:
        library.add_views(source, list(views))
    if source.view not in views:
        raise InputError(f"{path.name} has no {source.view}: it is no longer that panorama")
    return views[source.view]


def _with_metres(hint: Any) -> Any:
    """A hint whose metres may be text, as the user typed them."""
    if not (isinstance(hint, dict) and isinstance(text := hint.get("metres"), str)):
        return hint
    try:
        metres = round(read_number("a length", text.strip(), UNITS), 6)
    except InputError:
        metres = 0.0
    if metres < SHORTEST_TYPED:
        raise InputError(f"{text!r:.40} is not a length: type it as 2.1, 2,1 or 210 cm")
    return hint | {"metres": metres}
