"""The visible text of HTML and Markdown."""

import re
from contextlib import suppress
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from relmine.corpus.sentences import ENCODED_DATA, PLACEHOLDER
from relmine.data.errors import RelmineError
from relmine.data.records import Document
from relmine.lang.language import Language

# Navigation is visible, but is not part of the page's text.
_SKIPPED_TAGS = re.compile(
    "head|title|script|style|noscript|template|svg|nav|iframe|noframes|noembed|audio|video|canvas"
    "|datalist|rp|annotation|annotation-xml|ix:header|ix:hidden"
)
_BLOCK_TAGS = re.compile(
    "address|article|aside|blockquote|br|button|caption|center|dd|details|dialog|div|dl|dt|fieldset"
    "|figcaption|figure|footer|form|h[1-6]|header|hgroup|hr|label|legend|li|main|menu|ol|option|p"
    "|pre|listing|xmp|plaintext|section|select|summary|table|td|textarea|th|tr|ul"
)
_PREFORMATTED_TAGS = {"pre", "listing", "xmp", "plaintext", "textarea"}
_STYLE_DECLARATION = re.compile(
    r"(?i)(?<![\w-])(display|visibility|white-space)\s*:\s*([\w-]+)\s*(!\s*important)?"
)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_MAX_STYLE_RULES = 2000  # Each rule is matched against the whole tree.
_SELF_CLOSING_TAG = re.compile(r"<(?!br\b)([\w:-]++)((?:\s[^<>]*)?)/>")
_XHTML = re.compile(r"<\?xml|xmlns[:=]")
_SENTENCE_END = re.compile(r"\w \w+[.!?][\"”]?(?:\s|$)")

# The parser's time is quadratic in the nesting depth of these elements.
_CONTAINER_TAG = re.compile(
    r"(?i)<(/?)(?:div|pre|[uod]l|section|article|aside|blockquote|center|figure|table|h[1-6]|main"
    r"|header|footer|nav|details|fieldset|address|menu)[\s>]"
)
_MAX_DEPTH = 5000
_PREFORMATTED_END = "#preformatted"

type Style = dict[str, str]


def read_html(name: str, markup: str) -> Document:
    """Return the text that a browser shows, with one block on each line."""
    if _XHTML.search(markup, 0, 2000):  # An HTML parser takes `<title/>` for a start tag.
        markup = _SELF_CLOSING_TAG.sub(r"<\1\2></\1>", markup)
    depth_changes = (-1 if slash else 1 for slash in _CONTAINER_TAG.findall(markup))
    if (
        max(accumulate(depth_changes, lambda depth, change: max(depth + change, 0)), default=0)
        > _MAX_DEPTH
    ):
        raise RelmineError(f"{name}: HTML elements are nested more than {_MAX_DEPTH:,} deep.")
    tree = LexborHTMLParser(markup)
    text, heading = _render_text(tree.body, _match_style_rules(tree)) if tree.body else ("", "")
    if not heading.strip() and (title := tree.css_first("head > title")):
        heading = title.text()
    lines = (re.sub(r"[ \t]+", " ", line).strip() for line in text.split("\n"))
    text = "\n".join(filter(None, lines))
    return Document(name, text, " ".join(heading.split()) or None, wrapped=False)


def read_markdown(name: str, source: str) -> Document:
    from markdown_it import MarkdownIt

    body = re.sub(r"\A---\r?\n\w+:.*?\n---\r?\n", "", source, flags=re.DOTALL)
    # markdown-it leaves an image as text if its data URI is wrapped or of an unusual type.
    body, object_count = ENCODED_DATA.subn("#", body) if ";base64," in body else (body, 0)
    document = read_html(name, MarkdownIt("commonmark").enable("table").render(body))
    # The placeholders follow the text, so that they are counted and move no offset.
    return document._replace(text=document.text + f"\n{PLACEHOLDER}" * object_count)


def _render_text(body: LexborNode, rule_styles: dict[int, Style]) -> tuple[str, str]:
    """Return the visible text of `body` and of its first visible `h1`."""
    parts: list[str] = []
    heading = ""
    # A node to visit, or the tag of an element to close, each with the index of its first part.
    stack: list[tuple[LexborNode | str, bool, int]] = [
        (child, False, 0) for child in reversed(list(body.iter(include_text=True)))
    ]
    while stack:
        node, is_preformatted, first_part = stack.pop()
        if isinstance(node, str):
            if node == _PREFORMATTED_END:
                parts[first_part:] = [Language.unwrap_lines("".join(parts[first_part:]))]
            elif node == "h1" and not heading.strip():
                heading = "".join(parts[first_part:])
            parts.append("\n")
        elif node.is_text_node:
            text = node.text_content or ""
            parts.append(text if is_preformatted else text.replace("\n", " "))
        elif node.is_element_node:
            tag, style = node.tag or "", _compute_style(node, rule_styles)
            if _is_hidden(node, tag, style):
                continue
            display = style.get("display", "block" if _BLOCK_TAGS.fullmatch(tag) else "inline")
            opens_preformatted = not is_preformatted and (
                tag in _PREFORMATTED_TAGS or style.get("white-space", "").startswith("pre")
            )
            if display not in ("inline", "contents", "inline-block") or tag in ("br", "h1", "li"):
                parts.append("\n")
                stack.append((_PREFORMATTED_END if opens_preformatted else tag, False, len(parts)))
                is_preformatted |= opens_preformatted
            children = reversed(list(node.iter(include_text=True)))
            stack.extend((child, is_preformatted, 0) for child in children)
    return "".join(parts), heading


def _is_hidden(node: LexborNode, tag: str, style: Style) -> bool:
    if tag == "code" and node.parent and node.parent.tag == "pre":  # Source code is not prose.
        language = re.search(r"language-(?!te?xt|plain)", node.attrs.get("class") or "")
        return bool(language) or not _SENTENCE_END.search(node.text())
    return (
        _SKIPPED_TAGS.fullmatch(tag) is not None
        or style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or "hidden" in node.attrs
        or (tag == "dialog" and "open" not in node.attrs)
    )


def _compute_style(node: LexborNode, rule_styles: dict[int, Style]) -> Style:
    style = rule_styles.get(node.mem_id, {})
    inline = node.attrs.get("style")
    return _apply_declarations(style, inline) if inline else style


def _apply_declarations(style: Style, declarations: str) -> Style:
    """Return `style` with the `declarations` that affect which text is shown, and where."""
    style = dict(style)
    for key, value, important in _STYLE_DECLARATION.findall(declarations.lower()):
        if important or f"!{key}" not in style:
            style |= dict.fromkeys([key, f"!{key}"] if important else [key], value)
    return style


def _match_style_rules(tree: LexborHTMLParser) -> dict[int, Style]:
    """Return the style that the page's `<style>` elements give to each node, by `mem_id`."""
    rules = [
        (selector, declarations)
        for sheet in tree.css("style:not([media=print]):not(noscript *)")
        for selectors, declarations in _parse_style_sheet(sheet.text())
        if _STYLE_DECLARATION.search(declarations)
        for selector in selectors.split(",")
        if not re.search("::|:before|:after", selector)
    ][:_MAX_STYLE_RULES]
    rules.sort(key=lambda rule: (rule[0].count("#"), len(re.findall(r"[.\[:]", rule[0]))))
    styles: dict[int, Style] = {}
    for selector, declarations in rules:
        with suppress(SelectolaxError):  # A browser also ignores a selector that it cannot parse.
            for node in tree.css(selector.strip()):
                styles[node.mem_id] = _apply_declarations(styles.get(node.mem_id, {}), declarations)
    return styles


def _parse_style_sheet(css: str) -> list[tuple[str, str]]:
    """Return the selectors and declarations of the rules outside at-rules such as `@media`."""
    rules, depth, selectors = [], 0, ""
    for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", _CSS_COMMENT.sub("", css)):
        if brace == "{":
            selectors = "" if depth else text.rpartition(";")[2].strip()
            depth += 1
        elif brace and depth:
            depth -= 1
            if selectors and not selectors.startswith("@"):
                rules.append((selectors, text))
    return rules
