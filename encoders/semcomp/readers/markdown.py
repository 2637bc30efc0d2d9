"""Markdown, as markdown-it-py renders it to HTML: CommonMark with tables, after any front matter."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from semcomp.readers.cleaning import without_images
from semcomp.readers.document import Block, Content, Unreadable
from semcomp.readers.html import read_fragment

MAX_DEPTH = 100
"""Below it, markdown-it leaves text out."""
DESCRIBING = ("subtitle", "description", "summary", "abstract", "author", "authors", "tags", "keywords")
"""The fields of front matter that are searched, beside the title. The rest are a site's settings."""

_FRONT_MATTER = re.compile(r"\s*+(---|\+\+\+)[ \t]*\n(\S.{0,20000}?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_MARKUP = re.compile(
    r"<!--|</?(?:a|abbr|b|br|center|cite|code|del|details|div|em|font|h[1-6]|i|img|ins|kbd|li|mark|ol|p|pre|s|samp"
    r"|small|span|strong|sub|summary|sup|tt|u|ul|var)[\s/>]"
)
_ANCHOR = re.compile(r" ?\{ ?#[\w.:-]+ ?\}$")


def _inline_html(_: object, tokens: Sequence[Token], index: int, *rest: object) -> str:
    """Any other tag in a sentence is text, as in `List<String>` or "the <title> element"."""
    tag = tokens[index].content
    return tag if _MARKUP.match(tag.lower()) else escape(tag)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH}).enable(["table", "strikethrough"])
    parser.add_render_rule("html_inline", _inline_html)
    return parser


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its fields, and the rest. What is no mapping is text between two rules."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        fields = yaml.load(found[2], yaml.BaseLoader) if found[1] == "---" else tomllib.loads(found[2])
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        return {}, text.replace(f"{found[2]}\n", f"{found[2]}\n\n", 1)
    return {name.lower(): value for name, value in fields.items()}, text[found.end() :]


def _written(value: object) -> str:
    return ", ".join(item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))


def read_markdown(text: str) -> Content:
    fields, text = _front_matter(text)
    parser, environment = _parser(), dict[str, Any]()
    tokens = parser.parse(without_images(text), environment)
    if any(token.level >= MAX_DEPTH - 1 for token in tokens):
        raise Unreadable("is nested too deeply")
    blocks = [
        block._replace(text=_ANCHOR.sub("", block.text)) if block.kind == "heading" else block
        for block in read_fragment(parser.renderer.render(tokens, parser.options, environment))
    ]
    place = int(bool(blocks) and blocks[0].kind == "heading" and blocks[0].level == 1)
    blocks.insert(place, Block("\n".join(filter(None, (_written(fields.get(name)) for name in DESCRIBING)))))
    return Content(blocks, _written(fields.get("title")))
