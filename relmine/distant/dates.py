"""Matching a date in text with a KB date of another precision or calendar."""

import re

from relmine.execution.database import Database, Table, count_rows, create_table, drop_tables

_LAST_AMBIGUOUS_BC_YEAR = -100  # Nearer to zero, a negative number is more often a measurement.
_LAST_JULIAN_YEAR = 1923

type DateParts = tuple[int, ...]  # the year, then the month and the day if they are known


def build_split_key_sql(entity_alias: str) -> str:
    """Return SQL for the key that decides the split of an entity row: its id, or a date's year.

    Dates that can match have the same key, so `match_dates` moves no pair to another split.
    """
    id_column = f"{entity_alias}.id"
    return rf"""(CASE
        WHEN {entity_alias}.kind = 'entity' OR contains({id_column}, '.') THEN {id_column}
        WHEN starts_with({id_column}, '-') THEN '-'
        ELSE regexp_extract({id_column}, '^0*(\d+)', 1) END)"""


def match_dates(db: Database, pairs: Table, entities: Table, split_facts: Table) -> int:
    """Update the `pairs` whose tail is in no fact of the head, but agrees with a date that is.

    "12 March 2004" states the KB's 2004, so the pair takes that tail. "2004" neither states nor
    contradicts the KB's 2004-03-12, so the pair is deleted. Return the number of deleted rows.
    """
    candidates = db.execute(f"""
        WITH dates AS (SELECT entity AS tail, id, {build_split_key_sql("e")} AS year
                       FROM {entities} e WHERE kind <> 'entity' AND NOT contains(id, '.')),
        mentioned AS (SELECT DISTINCT head, tail, id, year FROM {pairs} JOIN dates USING (tail)
                      ANTI JOIN {split_facts} USING (head, tail))
        SELECT DISTINCT head, m.tail, m.id, f.tail, f.id
        FROM mentioned m JOIN (FROM {split_facts} JOIN dates USING (tail)) f USING (head, year)
        ORDER BY head, m.tail, length(f.id) DESC, f.id
    """).fetchall()
    new_tails: dict[tuple[int, int], int | None] = {}
    for head, tail, mention_id, fact_tail, fact_id in candidates:
        mention, fact = _parse_date(mention_id), _parse_date(fact_id)
        if _is_stated(fact, mention):
            if new_tails.get((head, tail)) is None:
                new_tails[head, tail] = fact_tail
        elif fact[: len(mention)] == mention:
            new_tails.setdefault((head, tail), None)
    if not new_tails:
        return 0
    pair_count = count_rows(db, pairs)
    updates = create_table(
        db,
        "tail_updates",
        "SELECT unnest(?) AS head, unnest(?) AS tail, unnest(?::BIGINT[]) AS new_tail",
        [*map(list, zip(*new_tails, strict=True)), [*new_tails.values()]],
    )
    db.execute(f"""
        DELETE FROM {pairs} p USING {updates} u
        WHERE p.head = u.head AND p.tail = u.tail AND new_tail IS NULL;
        UPDATE {pairs} p SET tail = new_tail FROM {updates} u
        WHERE p.head = u.head AND p.tail = u.tail;
    """)
    drop_tables(db, updates)
    return pair_count - count_rows(db, pairs)


def list_stated_values(value: str) -> list[str]:
    """Return the KB values, other than itself, that the date `value` states.

    >>> list_stated_values("0874-06-09"), list_stated_values("2004-03")
    (['874', '0874-06'], ['2004', '2004-03-01'])
    """
    year, _, *day = _parse_date(value)
    return [str(year), value[:-3] if day else f"{value}-01"]


def _parse_date(value: str) -> DateParts:
    return tuple(map(int, re.findall(r"(?:^-)?\d+", value)))


def _is_stated(fact: DateParts, mention: DateParts) -> bool:
    """Whether the date `mention` states the KB's date `fact`."""
    # XML Schema 1.0 has no year 0 and version 1.1 has one, so a BC year can be off by one.
    is_bc = fact[0] < 0 and (len(fact) > 1 or fact[0] <= _LAST_AMBIGUOUS_BC_YEAR)
    if is_bc and abs(fact[0] - mention[0]) == 1:
        fact = (mention[0], *fact[1:])
    if mention[: len(fact)] == fact:
        return True
    if len(mention) == 2:  # A KB that has no month precision stores the month's first day.
        return fact == (*mention, 1)
    # Wikidata's RDF converts a Julian date to the Gregorian calendar, and a text does not.
    return (
        len(fact) == len(mention) == 3
        and fact[0] <= _LAST_JULIAN_YEAR
        and any(
            _count_days(fact, is_julian) == _count_days(mention, not is_julian)
            for is_julian in (False, True)
        )
    )


def _count_days(parts: DateParts, is_julian: bool) -> int:
    """Return the days since an epoch that both calendars share. The year starts in March."""
    year, month, day = parts
    year, month = divmod(12 * (year + (year < 0)) + month - 3, 12)
    leap_days = year // 4 - (2 if is_julian else year // 100 - year // 400)
    return 365 * year + leap_days + (153 * month + 2) // 5 + day
