"""The editor's addresses. A photo is named by its number alone, so no path comes from a request."""

from __future__ import annotations

import json
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route

from sceneshape.app.index import Entry, render_index
from sceneshape.app.layers import photo_layers
from sceneshape.app.page import render_editor
from sceneshape.app.thumbnail import thumbnail
from sceneshape.batch.publishing import unwritable, workspace
from sceneshape.batch.tables import THUMBNAIL
from sceneshape.core.errors import InputError, SceneshapeError
from sceneshape.core.photo import read_picture
from sceneshape.editor.downloads import DOWNLOADS, download
from sceneshape.editor.guard import LOOPBACK, Guard
from sceneshape.editor.library import Library
from sceneshape.editor.session import Session, StaleError
from sceneshape.exports.images import jpeg
from sceneshape.exports.scene_json import plain
from sceneshape.inputs.files import parse_json

OPEN_PHOTOS = 3  # that are kept in memory
PHOTO_SIDE = 4096  # pixels
UPLOAD_MEGABYTES, CHANGE_MEGABYTES = 100, 1


class Editor:
    """A server for a library. It listens from the start, and answers once it is `run`."""

    def __init__(self, library: Library, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0].lower()
            raise InputError(f"cannot listen on port {port}: {cause}") from error
        self._library, self._working = library, threading.Lock()
        self._session = lru_cache(OPEN_PHOTOS)(self._open)
        token, port = secrets.token_urlsafe(24), self._socket.getsockname()[1]
        self.address = f"http://{LOOPBACK}:{port}/{token}/" + "0/" * (len(library.sources) == 1)
        routes = [
            Route("/", self._index),
            Route("/photos", self._upload, methods=["POST"]),
            Route("/{number:int}/", self._on_photo(self._page)),
            Route("/{number:int}/photo.jpg", self._on_photo(self._photo)),
            Route("/{number:int}/state", self._on_photo(self._state)),
            Route("/{number:int}/layers", self._on_photo(self._layers)),
            Route("/{number:int}/download/{name}", self._on_photo(self._download)),
            Route("/{number:int}/change", self._change, methods=["POST"]),
            Route("/{number:int}/thumbnail.jpg", self._thumbnail),
        ]
        handlers: dict[Any, Any] = dict.fromkeys((SceneshapeError, ClientDisconnect), _refused)
        app = Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)
        settings = uvicorn.Config(
            Guard(app, token, port), log_level="error", lifespan="off", ws="none",
            proxy_headers=False, timeout_graceful_shutdown=5,
        )  # fmt: skip
        self._server = uvicorn.Server(settings)

    def run(self) -> None:
        """Answer until interrupted or stopped."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def _open(self, number: int) -> Session:
        source = self._library.sources[number]
        try:
            session = Session(self._library, source)
        except SceneshapeError as error:
            source.cause = str(error)
            raise
        source.cause = ""
        return session

    def _number(self, request: Request) -> int:
        number: int = request.path_params["number"]
        if number >= len(self._library.sources):
            raise HTTPException(404)
        return number

    def _on_photo(self, answer: Callable[..., Response]) -> Callable[[Request], Response]:
        """An endpoint that works on a photo, while no other does."""

        def endpoint(request: Request) -> Response:
            with self._working:
                return answer(**request.path_params | {"number": self._number(request)})

        return endpoint

    def _index(self, request: Request) -> Response:
        entries = []
        for number, source in enumerate(self._library.sources):
            status = "failed" if source.cause else "new" if source.doubtful is None else "done"
            links = f"{number}/", f"{number}/thumbnail.jpg"
            doubtful = len(source.doubtful or ())
            entries.append(
                Entry(source.label, status, source.cause, *links, doubtful, source.verdicts)
            )
        return _html(render_index(entries, editor=True))

    def _page(self, number: int) -> Response:
        label = self._library.sources[number].label
        try:
            data = self._session(number).state()
        except SceneshapeError as error:
            return _html(render_index([Entry(label, "failed", str(error), "../")]), 422)
        data |= {"photo": "photo.jpg", "index": "../", "root": "../", "downloads": DOWNLOADS}
        data["doubtful"] = self._library.doubtful_around(number)
        return _html(render_editor(label, data))

    def _photo(self, number: int) -> Response:
        pixels = self._session(number).view.photo.reduced(PHOTO_SIDE)
        return Response(jpeg(pixels), media_type="image/jpeg")

    def _state(self, number: int) -> Response:
        return _json(self._session(number).state())

    def _layers(self, number: int) -> Response:
        return _json(plain(photo_layers(self._session(number).scene())))

    def _download(self, number: int, name: str) -> Response:
        if name not in DOWNLOADS:
            raise HTTPException(404)
        file, content = download(self._session(number).scene(), name)
        disposition = f"attachment; filename*=UTF-8''{quote(file, errors='replace')}"
        return Response(
            content, 200, {"Content-Disposition": disposition}, "application/octet-stream"
        )

    def _thumbnail(self, request: Request) -> Response:
        source = self._library.sources[self._number(request)]
        if source.folder and (stored := source.folder / source.view / THUMBNAIL).is_file():
            if stored.is_symlink():
                raise HTTPException(404)
            return Response(stored.read_bytes(), media_type="image/jpeg")
        if source.path is None:
            raise HTTPException(404)
        with self._working:
            return Response(_small(source.path), media_type="image/jpeg")

    async def _change(self, request: Request) -> Response:
        body = b"".join([chunk async for chunk in _limited(request, CHANGE_MEGABYTES)])
        try:
            change = parse_json(body)
        except (ValueError, RecursionError):
            change = None
        if not isinstance(change, dict):
            raise InputError("a change must be a JSON object")
        return await run_in_threadpool(self._on_photo(partial(self._changed, change)), request)

    def _changed(self, change: dict[str, Any], number: int) -> Response:
        session = self._session(number)
        try:
            return _json(session.change(change))
        except StaleError as error:
            return _json({"error": str(error)} | session.state(), 409)

    async def _upload(self, request: Request) -> Response:
        name = request.query_params.get("name", "photo")
        try:
            with workspace(self._library.out) as space:
                with (upload := space / "upload").open("wb") as file:
                    async for chunk in _limited(request, UPLOAD_MEGABYTES):
                        file.write(chunk)
                return await run_in_threadpool(self._keep, name, upload)
        except OSError as error:
            raise unwritable(self._library.out, error) from error

    def _keep(self, name: str, upload: Path) -> Response:
        with self._working:
            return _json({"page": f"{self._library.add_dropped(name, upload)}/"})


@lru_cache(256)
def _small(photo: Path) -> bytes:
    return thumbnail(read_picture(photo, "perspective")[0])


async def _limited(request: Request, megabytes: int) -> AsyncIterator[bytes]:
    """A request's body, unless it is too long, whatever length it states."""
    too_long = HTTPException(413, f"that is too large: the limit is {megabytes} MB")
    if int(request.headers.get("content-length", 0)) > (left := megabytes * 10**6):
        raise too_long
    async for chunk in request.stream():
        if (left := left - len(chunk)) < 0:
            raise too_long
        yield chunk


def _refused(request: Request, error: Exception) -> Response:
    return _json({"error": str(error)}, 422)


def _json(value: Any, status: int = 200) -> Response:
    content = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return Response(content, status, media_type="application/json")


def _html(page: str, status: int = 200) -> Response:
    return HTMLResponse(page.encode("utf-8", "replace"), status)
