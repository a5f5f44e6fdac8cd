"""Turn a notebook's Markdown into HTML that shows all of it, and in which nothing can run.

Formgrader's pages carry the instructor's Jupyter login, so the sanitiser comes last of all.
"""

import html
import re
import secrets
from collections.abc import Iterable
from typing import Any

import nh3
from markdown_it import MarkdownIt

from psrgrade.marking.maths import Maths

_HTML = """a abbr b big blockquote br caption center cite code dd del details div dl dt em font h1
h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q s samp small span strike strong sub summary
sup table tbody td tfoot th thead tr tt u ul var"""
_MATHML = """math semantics annotation menclose merror mfrac mi mmultiscripts mn mo mover mpadded
mphantom mprescripts mroot mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder
munderover"""
_MATHML_ATTRIBUTES = """accent accentunder columnspan depth display displaystyle encoding form
height largeop linethickness lspace mathvariant maxsize minsize movablelimits notation rspace
scriptlevel stretchy style symmetric width"""
_STYLES = """color text-align justify-items padding-left padding-right border-top border-bottom
border-left border-right"""
_CLEANER = nh3.Cleaner(
    tags={*_HTML.split(), *_MATHML.split()},
    attributes={tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML.split()}
    | {"a": {"href"}, "img": {"src", "alt", "width"}, "ol": {"start"}, "font": {"color"}}
    | {tag: {"colspan", "rowspan", "style"} for tag in ("td", "th")},
    filter_style_properties=set(_STYLES.split()),
    url_schemes={"http", "https", "mailto", "picture"},
    url_relative="deny",
)
# Any other `<` is the student's text, as in `a<b and c>d`, and a sanitiser would delete it.
_NO_TAG = re.compile(
    rf"""(?i)<(?!/?(?:{"|".join(_HTML.split())})"""
    r"""(?:\s+(?:open|[\w-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)))*\s*/?>)"""
)
_IMAGE = re.compile(r'<img\b[^<>"]*(?:"[^"]*"[^<>"]*)*>')
# As in Jupyter, formulas are found first, so that Markdown leaves their _ and * alone.
_CODE_OR_FORMULA = re.compile(
    r"""^[ ]{0,3}(?P<fence>```|~~~).*?(?:^[ ]{0,3}(?P=fence)|\Z)
    | (?<!`)(?P<ticks>`{1,2})[^`].{0,2000}?(?P=ticks)
    | \\\$
    | \$\$(?P<display>.{1,5000}?)\$\$
    | \\\\?\[(?P<bracketed>.{1,5000}?)\\\\?\]
    | (?P<environment>\\begin\{(?P<name>\w+\*?)\}.{0,5000}?\\end\{(?P=name)\})
    | \\\\?\((?P<parenthesised>.{1,2000}?)\\\\?\)
    | \$(?P<inline>(?:[^$\\\n]|\\.|\n(?![ \t]*\n)){1,2000}+)\$
    | (?P<definition>^\\(?:newcommand|renewcommand|DeclareMathOperator)\b[^\n$]*$)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def _raw_html(renderer: Any, tokens: Any, index: int, *_: Any) -> str:
    return _NO_TAG.sub("&lt;", tokens[index].content)


_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("reference")
_MARKDOWN.add_render_rule("html_block", _raw_html)
_MARKDOWN.add_render_rule("html_inline", _raw_html)


def typeset(texts: Iterable[str]) -> list[str]:
    """The HTML of a notebook's cells, in order. Pictures must be named `picture:NUMBER`."""
    maths = Maths()
    return [_typeset(text, maths) for text in texts]


def verbatim(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


def _typeset(text: str, maths: Maths) -> str:
    formulas: list[str] = []
    mark = secrets.token_hex(6)

    def set_aside(match: re.Match[str]) -> str:
        inline = match["inline"] or match["parenthesised"] or match["definition"]
        if not (tex := inline or match["display"] or match["bracketed"] or match["environment"]):
            return match[0]
        formulas.append(maths.typeset(tex, display=not inline))
        return f"M{mark}N{len(formulas) - 1}M"

    rendered = _MARKDOWN.render(_CODE_OR_FORMULA.sub(set_aside, text))
    clean = _CLEANER.clean(re.sub(rf"M{mark}N(\d+)M", lambda m: formulas[int(m[1])], rendered))
    return _IMAGE.sub(_only_our_pictures, clean)


def _only_our_pictures(image: re.Match[str]) -> str:
    """Fetching any other would tell its owner who is marking, and when."""
    return (
        image[0]
        if re.search(r' src="picture:\d{1,9}"', image[0])
        else "<i>[A picture that cannot be shown here]</i>"
    )
