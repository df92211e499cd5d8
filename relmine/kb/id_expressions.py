"""SQL expressions that classify and transform entity ids, which are too many for Python.

Each function takes the SQL expression of an id, such as a column name.
"""

from relmine.kb.iris import ID_NAMESPACE


def build_canonical_id_sql(identifier: str) -> str:
    """Rewrite a Freebase id with slashes, and unwrap an id in `ID_NAMESPACE`.

    `Vocabulary.expand_name` does the same for predicates.
    """
    return rf"""(CASE
        WHEN starts_with({identifier}, 'http://rdf.freebase.com/ns/')
            THEN replace({identifier}[27:], '.', '/')
        WHEN strlen({identifier}) < 24
             AND regexp_matches({identifier}, '^(ns:|fb:)?[mg]\.[0-9][0-9a-z_]*$')
            THEN '/' || replace(regexp_replace({identifier}, '^.*:', ''), '.', '/')
        WHEN starts_with({identifier}, '{ID_NAMESPACE}')
            THEN coalesce(try(url_decode({identifier}[{len(ID_NAMESPACE) + 1}:])), {identifier})
        ELSE {identifier} END)"""


def build_is_iri_sql(identifier: str) -> str:
    return f"regexp_matches({identifier}, '^(/|[a-z]+:/|urn:)')"


def build_is_page_sql(identifier: str) -> str:
    """Test for a Wikipedia or DBpedia IRI, whose local name is a page title."""
    return rf"regexp_matches({identifier}, '^https?://[^/]*pedia\.org/(resource|wiki)/')"


def build_local_name_sql(identifier: str) -> str:
    """Remove the namespace from an IRI. A page title keeps its slashes, as in `AC/DC`."""
    return f"""(CASE
        WHEN {build_is_page_sql(identifier)}
            THEN regexp_replace({identifier}, '^.*?/(resource|wiki)/', '')
        WHEN {build_is_iri_sql(identifier)} THEN regexp_extract({identifier}, '[^/#:]*$')
        ELSE {identifier} END)"""


def build_namespace_sql(identifier: str) -> str:
    return f"if({build_is_iri_sql(identifier)}, regexp_replace({identifier}, '[^/#:]*$', ''), '')"


def build_is_opaque_sql(identifier: str) -> str:
    """Test for an id from which no name can be derived, such as `Q42` or `/m/0x`."""
    opaque_local_name = r"^$|[0-9]$|[0-9a-f]{12}|\.[a-z]{2,4}$"
    accession_number = "^(Q[0-9]+|[A-Za-z]{1,8}[:_]?[A-Z]?[0-9]{5,})$"
    return f"""(NOT {build_is_page_sql(identifier)} AND (
        regexp_matches({identifier}, '^(_:|/([mg]|guid)/)')
        OR ({build_is_iri_sql(identifier)}
            AND regexp_matches({build_local_name_sql(identifier)}, '{opaque_local_name}'))
        OR regexp_matches({identifier}, '{accession_number}')))"""


def build_is_proper_name_sql(identifier: str) -> str:
    """Test for a page title, or a local name that starts with a capital or an uncased letter."""
    return rf"""({build_is_page_sql(identifier)}
        OR regexp_matches({build_local_name_sql(identifier)}, '^[\p{{Lu}}\p{{Lo}}]'))"""


def build_derived_name_sql(identifier: str) -> str:
    """Derive a name from an id: its URL-decoded local name, with spaces for underscores."""
    local_name = build_local_name_sql(identifier)
    decoded = f"coalesce(try(url_decode({local_name})), {local_name})"
    return f"trim(replace(if({build_is_iri_sql(identifier)}, {decoded}, {identifier}), '_', ' '))"
