"""Assembles the files in ``assets`` and a page's data into one file that works offline."""

import html
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any


def document(page: str, title: str, data: Any, scripts: Sequence[str], served: bool) -> str:
    """The page whose body is ``PAGE.html`` and whose style is ``PAGE.css``.

    Users' text reaches it in `data` alone, which scripts insert as text. The scripts share one
    scope, in which ``data`` is defined. Only a page that is `served` may make requests.
    """
    return Template(_asset("document.html")).substitute(
        title=html.escape(title.encode(errors="replace").decode()),
        connect="'self'" if served else "'none'",
        style=_asset("base.css") + _asset(f"{page}.css"),
        body=_asset(f"{page}.html"),
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
        script="\n".join(_asset(f"{name}.js") for name in ("dom", *scripts)),
    )


def _asset(name: str) -> str:
    return (files("sceneshape.app") / "assets" / name).read_text(encoding="utf-8")
