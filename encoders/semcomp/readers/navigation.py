"""Which parts of a web page are its site's and not its own."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NO_TEXT = (
    "script, style, template, noscript, svg, canvas, iframe, object, audio, video, select, textarea, annotation, rp,"
    "nav, dialog, [role=navigation], [role=search], [role=dialog], [role=alertdialog], [role=contentinfo],"
    "a.headerlink, a.hash-link, a.header-anchor, .mw-editsection, .linenos, .lineno, .katex-html"
)
_SITE = re.compile(
    r"(?i)(?:^|[\s_-])(?:nav\w*|\w*nav|menu|sidebar|breadcrumbs?|toc|toctree|indextable|header|related|pagination|pager)"
    r"(?:$|[\s_-])"
)
_SMALL_PRINT = re.compile(r"(?i)(?:^|\s)(?:(?:site|page|nav)[_-]?)?footer(?:$|\s)|cookie[_-]?(?:banner|consent|notice)")
_ELSEWHERE = re.compile(r"(?i)[a-z][a-z+.-]*:|//")
_LONGEST_LABEL, _LONGEST_FRAME = 20, 1000
_LINKS, _MOSTLY, _NEARLY_ALL = 3, 0.5, 0.9


def _letters(node: LexborNode) -> int:
    return len("".join(node.text().split()))


def _within(node: LexborNode, *tags: str) -> bool:
    parent = node.parent
    while parent and parent.tag not in tags and not (parent.is_element_node and parent.attrs.get("role") in tags):
        parent = parent.parent
    return parent is not None


def content_of(page: LexborHTMLParser, whole_page: bool) -> list[LexborNode]:
    """Removes scripts, controls and what says that it is navigation, and gives the main element or else the body."""
    if not (body := page.body):
        return []
    # The innermost go first, for an element's children go with it.
    for node in list(dict.fromkeys(body.css(_NO_TEXT)))[::-1]:
        if node.tag != "body" and not (node.tag == "nav" and node.css_first("main")):
            node.decompose()
    for node in body.css("button, a[href^='#']")[::-1]:
        text, parent = node.text().strip(), node.parent and node.parent.tag
        opens = "aria-expanded" in node.attrs or parent in ("h2", "h3", "h4", "dt")
        if text in ("¶", "#", "§", "🔗") or (node.tag == "button" and len(text) <= _LONGEST_LABEL and not opens):
            node.decompose()
    mains = [node for node in body.css("main, [role=main]") if _letters(node)] if whole_page else []
    return mains[:1] if mains and len(mains) == len(mains[0].css("main, [role=main]")) else [body]


def _share_in(links: list[LexborNode], node: LexborNode) -> float:
    return sum(map(_letters, links)) / max(_letters(node), 1)


def _is_list_of_links(node: LexborNode, whole_page: bool) -> bool:
    """Within the page or its site. One that a colon introduces is a part of the text."""
    links = node.css("a[href]" if whole_page else "a[href^='#']")
    local = [link for link in links if not _ELSEWHERE.match(link.attrs.sget("href"))]
    if len(local) < _LINKS or _share_in(local, node) < _NEARLY_ALL:
        return False
    before = node.prev
    while before and not before.text().strip():
        before = before.prev
    return not (before and before.text().rstrip().endswith((":", "：")))


def is_navigation(node: LexborNode, whole_page: bool) -> bool:
    """A list of links; and on a page the site's header and footer, and a sidebar that is mostly links."""
    tag = node.tag
    if tag in ("ul", "ol") and _is_list_of_links(node, whole_page):
        return True
    if not whole_page or tag not in ("div", "header", "footer", "aside", "section", "table", "ul", "ol", "p"):
        return False
    names = f"{node.attrs.sget('class')} {node.attrs.sget('id') if tag != 'section' else ''}"
    framing = node.attrs.sget("role") == "banner" or (
        tag in ("header", "footer") and not _within(node, "article", "section", "main", "blockquote", "figure")
    )
    if (framing or _SMALL_PRINT.search(names)) and _letters(node) < _LONGEST_FRAME and not node.css_first("h1, h2"):
        return True
    if not (framing or (tag == "aside" and "note" not in names) or _SITE.search(names)):
        return False
    return not node.css_first("h1") and _share_in(node.css("a[href]"), node) > _MOSTLY
