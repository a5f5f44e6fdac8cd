"""The outputs that a student saved, in forms that cannot run."""

import re
from collections.abc import Iterator
from typing import Any

from psrgrade.marking.markup import verbatim
from psrgrade.marking.pictures import Pictures, in_bundle, joined
from psrgrade.notebook.cells import Cell

_MAX_OUTPUTS, _MAX_PRINTED = 50, 10_000

Output = dict[str, Any]


def saved_outputs(cell: Cell, pictures: Pictures) -> Iterator[Output | Cell]:
    """Each as an output of plain text or a picture, or else as a cell that must be typeset."""
    saved = cell.saved.get("outputs")
    for output in saved[:_MAX_OUTPUTS] if isinstance(saved, list) else []:
        match output:
            case {"data": bundle} if found := next(in_bundle(bundle), None):
                kind, data = found
                if not pictures.has_room_for(data):
                    yield printed("[A figure that is too large to show here]")
                elif kind in ("image/png", "image/jpeg"):
                    yield shown({kind: data})
                else:  # Formgrader would put an SVG straight into its page
                    yield shown({"text/html": f'<img src="data:{kind};base64,{data}">'})
            case {"data": {"text/markdown": lines} | {"text/latex": lines}}:
                yield Cell("markdown", joined(lines), {})
            case {"data": {"text/html": lines}} if "<script" not in joined(lines):
                text = re.sub(r"(?s)<style.{0,5000}?</style>", "", joined(lines)[:200_000])
                yield Cell("markdown", f"<div>{' '.join(text.split())}</div>", {})
            case {"data": {"text/plain": lines}} | {"text": lines}:
                yield printed(clipped(joined(lines), _MAX_PRINTED))
            case {"ename": name, "evalue": message}:
                yield printed(clipped(f"{name}: {message}", _MAX_PRINTED))
    if isinstance(saved, list) and len(saved) > _MAX_OUTPUTS:
        yield printed(f"[{len(saved) - _MAX_OUTPUTS:,} more outputs are in the original]")


def clipped(text: str, limit: int) -> str:
    kept = text[:limit].encode(errors="replace").decode()
    rest = len(text) - limit
    return f"{kept}\n\n[{rest:,} more characters are in the original]" if rest > 0 else kept


def printed(message: str) -> Output:
    return {"output_type": "stream", "name": "stdout", "text": message}


def shown(bundle: dict[str, str]) -> Output:
    return {"output_type": "display_data", "data": bundle, "metadata": {}}


def text_of(output: Output) -> str:
    return joined(output.get("evalue") or output.get("text", ""))


def as_html(output: Output) -> str:
    """An output of a marked notebook, which is inert already."""
    bundle = output.get("data", {})
    for kind, data in in_bundle(bundle):
        return f'<img src="data:{kind};base64,{data}">'
    return joined(bundle["text/html"]) if "text/html" in bundle else verbatim(text_of(output))
