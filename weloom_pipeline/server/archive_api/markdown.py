"""Markdown as a tree of plain elements, so that no client has to parse or trust HTML."""

from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from msgspec import Struct

# Links and images stay as the text that was written: an address in a report came from a chat or from a model.
_PARSER = MarkdownIt("js-default", {"maxNesting": 20}).disable(["link", "image", "autolink", "reference"])


class Element(Struct, frozen=True, omit_defaults=True):
    tag: str
    children: list[Any]
    """Strings and further elements."""
    start: int | None = None
    """The first number of a numbered list."""


def parse_markdown(text: str) -> list[Element | str]:
    return _children(SyntaxTreeNode(_PARSER.parse(text)))


def _children(parent: SyntaxTreeNode) -> list[Element | str]:
    nodes: list[Element | str] = []
    for node in parent.children:
        if node.type == "text":
            nodes += filter(None, [node.content])
        elif node.type == "inline" or node.hidden:
            nodes += _children(node)
        elif node.type in ("code_inline", "code_block", "fence"):
            nodes.append(Element("code" if node.type == "code_inline" else "pre", [node.content]))
        else:
            nodes.append(Element(node.tag, _children(node), int(node.attrs.get("start", 0)) or None))
    return nodes
