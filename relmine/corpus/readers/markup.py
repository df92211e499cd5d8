"""Identify HTML and XML formats from the first characters of a file."""

import codecs
import re
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.storage.decompression import open_bytes

_HEAD_SIZE = 8192  # bytes
HTML, WIKIEXTRACTOR, GENERIC_XML = "HTML", "WikiExtractor", "XML"
XML_SUFFIXES = {".xml", ".nxml", ".jats", ".bioc", ".tei", ".rss", ".atom", ".sgml", ".sgm"}

_ROOT = re.compile(
    r"""\s*+(?P<prolog>(?:(?:<\?.*?\?>|<!--.*?-->|<!(?i:doctype)[^>\[]*+(?:\[.*?\]\s*)?>)\s*+)*+)
        (?:<(?P<name>[^\W\d][\w:.-]*+)(?:\s[^<>]*+)?/?>)?""",
    re.VERBOSE | re.DOTALL,
)
# Each is searched for in the prolog and the first tags.
_XML_FORMATS = {
    "PubMed XML": r"<(?:Pubmed(?:Book)?Article|MedlineCitation)",
    "TEI XML": r"<(?:TEI|teiCorpus)[\s>]",
    "JATS XML": r"//NLM//DTD J|<(?:pmc-articleset|article-meta|article-title|front)[\s>]",
    "BioC XML": r"BioC\.dtd|<collection>\s*<source",
    "MediaWiki XML": r"<mediawiki[\s>]",
}
_HTML_ROOTS = "html|head|body|meta|title|div|p|pre|h[1-6]|table|ul|ol|main|section|article|header"
_CHARSET = re.compile(r"""(?i)<(?:meta[^>]*?charset|\?xml[^>]*?encoding)\s*=\s*["']?([\w.:-]+)""")


def read_head(path: Path) -> str:
    """Return the first bytes of `path` as text in which ASCII markup can be matched."""
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_SIZE)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return head.decode("utf-16", errors="replace")
    return head.decode("utf-8-sig", errors="replace")


def detect_markup_format(head: str, suffix: str) -> str | None:
    """Return the name of the format of a file that starts with `head`, or None if it is no markup.

    >>> detect_markup_format('<?xml version="1.0"?>\\n<PubmedArticleSet>', ".txt")
    'PubMed XML'
    >>> detect_markup_format("<unk> bought Telk.", ".txt")
    """
    if head.lstrip().startswith("<doc "):
        return WIKIEXTRACTOR
    match = _ROOT.match(head)
    assert match is not None
    prolog, root = match["prolog"].lower(), match["name"] or ""
    if root.lower() == "html" or "<!doctype html" in prolog:
        return HTML
    is_declared = suffix in XML_SUFFIXES or "<?xml" in prolog or "<!doctype" in prolog
    if not (root or is_declared):
        return None
    for name, pattern in _XML_FORMATS.items():
        if re.search(pattern, head):
            return name
    if is_declared:
        return GENERIC_XML
    if re.fullmatch(_HTML_ROOTS, root.lower()):
        return HTML
    # Tokens such as <s> and <unk> also open plain text.
    is_element = f"</{root}>" in head or (head[match.end() :].lstrip()[:1] == "<" and "</" in head)
    return GENERIC_XML if is_element and len(root) > 1 else None


def explain_xml(markup_format: str) -> str:
    return (
        f"this file is {markup_format}, which relmine does not read as text. Convert it to plain "
        'text, or to JSON Lines with the keys "id", "title" and "text".'
    )


def reject_xml(path: Path, markup_format: str | None) -> None:
    """Raise if `markup_format` is an XML format."""
    if markup_format not in (None, HTML, WIKIEXTRACTOR):
        raise RelmineError(f"{path}: {explain_xml(markup_format)}")


def find_declared_encoding(head: str) -> str | None:
    """Return the legacy encoding that an HTML file declares, as browsers interpret the label."""
    match = _CHARSET.search(head)
    try:
        name = codecs.lookup(match[1]).name if match else "utf-8"
        "".encode(name)  # Rejects codecs that are not text encodings.
    except LookupError, UnicodeError:
        return None
    if name.startswith("utf"):
        return None
    return {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030"}.get(name, name)
