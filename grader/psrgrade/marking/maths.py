"""Turn TeX into MathML, which a browser typesets with no script and no network."""

import html
import re

from math_core import LatexError, LatexToMathML

_BRACED = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
# What MathJax, and so Jupyter, accepts; in the terms that the converter knows.
_RESPELLINGS = [
    (
        rf"\\DeclareMathOperator(\*?)\s*\{{?(\\\w+)\}}?\s*{_BRACED}",
        r"\\def\2{\\operatorname\1{\3}}",
    ),
    (r"\\(?:re)?newcommand\*?\s*(\{\\\w+\}|\\\w+)", r"\\providecommand\1{}\\renewcommand\1"),
    (r"\\(begin|end)\{smallmatrix\}", r"\\\1{matrix}"),
    (r"\\(begin|end)\{split\}", r"\\\1{aligned}"),
    (r"\\(begin|end)\{eqnarray\*?\}", r"\\\1{align*}"),
    (r"\\(begin|end)\{(align|equation|gather|multline)\}", r"\\\1{\2*}"),  # Jupyter numbers none
    (r"&\s*(=|<|>|\\[lg]eq?\b|\\approx)\s*&(?=(?s:.*?)\\end\{align\*)", r"&\1 "),
    (rf"\\tag\*?{_BRACED}", r"\\qquad\\text{(\1)}"),
    (rf"\\label{_BRACED}", ""),
    (rf"\\substack{_BRACED}", r"\\begin{subarray}{c}\1\\end{subarray}"),
    (r"\\[hm]box\b", r"\\text"),
    (r"\\(mathbbm|mathds)\b", r"\\mathbb"),
    (r"(\\text\{[^{}$]*)\$([^$]*)\$", r"\1}\2\\text{"),
]


class Maths:
    """A macro that one formula defines holds for the later ones."""

    def __init__(self) -> None:
        self._converter = LatexToMathML(
            global_group=True, annotation=True, allow_unreliable_rendering=True, fancy_error=False
        )

    def typeset(self, tex: str, display: bool) -> str:
        """The formula as MathML or, if it cannot be read, as it was typed."""
        respelt = tex
        for pattern, replacement in _RESPELLINGS:
            respelt = re.sub(pattern, replacement, respelt)
        if display and "\\\\" in respelt and "\\begin" not in respelt:
            respelt = rf"\begin{{gathered}}{respelt}\end{{gathered}}"
        try:
            return self._converter.convert_with_global_state(respelt, displaystyle=display)
        except LatexError:
            return f"<code>{html.escape(f'$${tex}$$' if display else f'${tex}$')}</code>"


def as_tex(markup: str) -> str:
    """HTML with each formula in TeX again, for Jupyter, which drops MathML."""

    def tex(match: re.Match[str]) -> str:
        if match[0] == "$":
            return "<span>&#36;</span>"  # which begins no formula
        source = " ".join(html.unescape(match[2]).split())
        source = re.sub(r"\\providecommand\S+?\{\}", "", source)  # ours, and unknown to MathJax
        source = source.replace("<", r"\lt ").replace(">", r"\gt ")
        return f"$${source}$$" if "block" in match[1] else f"${source}$"

    formula = r"<math([^>]*)>.*?<annotation[^>]*>(.*?)</annotation>.*?</math>"
    return re.sub(rf"(?s){formula}|\$(?![^<>]*>)", tex, markup)
