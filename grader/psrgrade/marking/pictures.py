"""Find the pictures in a cell, and keep them aside while its text is typeset."""

import base64
import html
import mimetypes
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from psrgrade.notebook.cells import Cell

# In an <img>, even an SVG runs no script and fetches nothing.
KINDS = [f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "bmp", "avif", "svg+xml")]
_ROOM = 100 * 10**6  # characters, for all the pictures of one notebook
_ABSENT = "picture:absent"
_BASE64 = re.compile(r"[A-Za-z0-9+/=]+")
_DATA = re.compile(r"data:(image/[\w+.-]{1,20});base64,([A-Za-z0-9+/=\n]+)")
_REFERENCE = re.compile(
    r"""(?i)(!\[[^\]\n]{0,300}\]\(\s*|<img\b[^<>]{0,300}?\bsrc\s*=\s*["']?)"""
    r"""((?<==)[^\s"'<>]{1,500}|<[^<>\n]{1,500}>|(?:[^()"'<>\n]|\([^()\n]{0,20}\)){1,500})"""
)


class Pictures:
    """The pictures of one notebook. `files` are those that were handed in with it, by name."""

    def __init__(self, files: Mapping[str, Path] | None = None) -> None:
        self._files = files or {}
        self._addresses: list[str] = []
        self._shown: set[int] = set()
        self._room = _ROOM

    def set_aside(self, cell: Cell) -> str:
        """The cell's text, with each picture named `picture:NUMBER`, and none left out."""
        attachments = cell.saved.get("attachments")
        attached = {
            str(name): self._keep(*found[0])
            for name, bundle in (attachments.items() if isinstance(attachments, dict) else ())
            if (found := list(in_bundle(bundle)))
        }
        unused, notes = dict(attached), []

        def place(target: str) -> str:
            name = unquote(target).removeprefix("attachment:")
            if target.startswith("picture:"):
                return target
            if name in attached:
                unused.pop(name, None)
                return attached[name]
            file = self._files.get(name.rpartition("/")[2])
            if file and (kind := mimetypes.guess_type(name)[0]):
                return self._keep(kind, base64.b64encode(file.read_bytes()).decode())
            notes.append(
                f"*The picture <code>{html.escape(target)}</code> is not in the notebook.*"
            )
            return _ABSENT

        def renamed(match: re.Match[str]) -> str:
            space = " " if match[2].endswith(" ") else ""  # before a title
            return match[1] + place(match[2].strip().strip("<>")) + space

        text = _DATA.sub(lambda match: self._keep(match[1], match[2]), cell.source)
        text = _REFERENCE.sub(renamed, self._without_drawings(text))
        return "\n\n".join([text, *(f"![]({name})" for name in unused.values()), *notes[:20]])

    def put_back(self, markup: str) -> str:
        def address(match: re.Match[str]) -> str:
            number = int(match[1])
            kept = self._addresses[number] if number < len(self._addresses) else ""
            if number in self._shown and not self.has_room_for(kept):
                return ""
            self._shown.add(number)
            return f' src="{kept}"'

        return re.sub(r' src="picture:(\d{1,9})"(?=[^<>]*>)', address, markup)

    def has_room_for(self, data: str) -> bool:
        if fits := len(data) <= self._room:
            self._room -= len(data)
        return fits

    def _keep(self, kind: str, data: str) -> str:
        data = data.replace("\n", "")
        if kind.replace("jpg", "jpeg") not in KINDS or not self.has_room_for(data):
            return _ABSENT
        self._addresses.append(f"data:{kind};base64,{data}")
        return f"picture:{len(self._addresses) - 1}"

    def _without_drawings(self, text: str) -> str:
        """An <svg> in the text becomes a picture."""
        *drawn, rest = text.split("</svg>")
        kept = []
        for part in drawn:
            before, opening, drawing = part.partition("<svg")
            namespace = "" if "xmlns=" in drawing else ' xmlns="http://www.w3.org/2000/svg"'
            data = _encoded(f"<svg{namespace}{drawing}</svg>")
            kept += [before, f"![]({self._keep(KINDS[-1], data)})" if opening else "</svg>"]
        return "".join([*kept, rest])


def in_bundle(bundle: Any) -> Iterator[tuple[str, str]]:
    """Each picture in an output or an attachment: its kind, and its data in base 64."""
    for kind in KINDS if isinstance(bundle, dict) else ():
        text = joined(bundle.get(kind, ""))
        data = _encoded(text) if kind == KINDS[-1] and "<" in text else text.replace("\n", "")
        if _BASE64.fullmatch(data):
            yield kind, data


def joined(lines: Any) -> str:
    """A notebook stores a text whole, or as a list of lines."""
    return "".join(map(str, lines)) if isinstance(lines, list) else str(lines)


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()
