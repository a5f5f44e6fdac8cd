"""Copy what a student wrote or plotted so that no page can run it.

Formgrader shows Markdown and outputs unfiltered, in a page with the instructor's Jupyter login.
"""

import re
from collections.abc import Iterator
from typing import Any

from psrgrade.notebook.cells import Cell

_MAX_TEXT = 100_000
_MAX_OUTPUTS, _MAX_OUTPUT_TEXT, _MAX_PICTURE = 20, 5_000, 5_000_000

# A space after each of these is enough to stop a tag, a link, or a MathJax command that makes one.
_ACTIVE = re.compile(
    r"<(?=[A-Za-z/!?])|\](?=[(:])"
    r"|\\(?=href|style|class|cssId|require|unicode|mmlToken|[gex]?def|let\b|(re)?new|Declare)"
)


def text(source: str, limit: int = _MAX_TEXT) -> str:
    kept = source[:limit].encode(errors="replace").decode()
    return kept if len(source) <= limit else f"{kept}\n[{len(source) - limit:,} more characters]"


def markdown(cell: Cell) -> str:
    """The cell's prose and mathematics, followed by the pictures that were pasted into it."""
    source = re.sub(r"!\[[^\]\n]{0,200}\]\(attachment:[^)\n]{0,200}\)", "", text(cell.source))
    attachments = cell.saved.get("attachments")
    bundles = list(attachments.values())[:_MAX_OUTPUTS] if isinstance(attachments, dict) else []
    pictures = [f"![](data:{kind};base64,{data})" for b in bundles for kind, data in _pictures(b)]
    return "\n\n".join([_ACTIVE.sub(r"\g<0> ", source), *pictures])


def outputs(cell: Cell) -> list[dict[str, Any]]:
    """The pictures and the plain text among the cell's saved outputs."""
    saved, kept = cell.saved.get("outputs"), []
    for output in saved[:_MAX_OUTPUTS] if isinstance(saved, list) else []:
        match output:
            case {"data": bundle} if pictures := dict(_pictures(bundle)):
                kept.append({"output_type": "display_data", "data": pictures, "metadata": {}})
            case {"data": {"text/plain": lines}} | {"text": lines}:
                kept.append(printed(text(_joined(lines), _MAX_OUTPUT_TEXT)))
    return kept


def printed(message: str) -> dict[str, Any]:
    return {"output_type": "stream", "name": "stdout", "text": message}


def _pictures(bundle: Any) -> Iterator[tuple[str, str]]:
    for kind in ("image/png", "image/jpeg") if isinstance(bundle, dict) else ():
        data = _joined(bundle.get(kind, "")).replace("\n", "")
        if len(data) <= _MAX_PICTURE and re.fullmatch("[A-Za-z0-9+/=]+", data):
            yield kind, data


def _joined(lines: Any) -> str:
    return "".join(map(str, lines)) if isinstance(lines, list) else str(lines)
