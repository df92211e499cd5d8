"""Assigning entity pairs to the train, dev and test splits."""

from relmine.data.settings.align import AlignSettings
from relmine.distant.dates import build_split_key_sql
from relmine.execution.database import Database, Table, count_rows, create_table
from relmine.kb.tables import KbTables


def build_pair_hash_sql(seed: int, first_id: str, second_id: str) -> str:
    """Return SQL that hashes an unordered pair of id expressions to a number in [0, 1).

    The number depends only on `seed` and the ids, so adding facts or text moves no pair to
    another split.
    """
    ids = f"{first_id}, {second_id}"
    key = f"concat_ws(chr(31), '{seed:d}', least({ids}), greatest({ids}))"
    return f"(md5_number_lower({key}) / 2.0 ** 64)"


class PairSplitter:
    """Assigns each unordered pair of entities to a split.

    If `heldout_facts` has rows, their pairs go to test, and no other pair with a fact of
    `relation_ids` does. Test also gets its fraction of the NA pairs, since precision would
    otherwise be overestimated.
    """

    def __init__(
        self,
        db: Database,
        kb_tables: KbTables,
        heldout_facts: Table,
        relation_ids: list[str],
        settings: AlignSettings,
    ) -> None:
        self._db, self._entities, self._settings = db, kb_tables.entities, settings
        self._fixed_pairs = create_table(
            db,
            "fixed_pairs",
            f"""
            SELECT least(head, tail) AS low, greatest(head, tail) AS high,
                   max(is_heldout) AS is_heldout
            FROM (SELECT head, tail, true AS is_heldout FROM {heldout_facts} UNION ALL
                  SELECT head, tail, false FROM {kb_tables.facts}
                  WHERE relation IN ? AND EXISTS (FROM {heldout_facts}))
            GROUP BY low, high
            """,
            [relation_ids],
        )
        heldout_count = count_rows(db, f"{self._fixed_pairs} WHERE is_heldout")
        heldout_fraction = heldout_count / max(count_rows(db, self._fixed_pairs), 1)
        self._test_fraction = max(settings.test_fraction, heldout_fraction)

    def create_split_table(self, label: str, source: str) -> Table:
        """Copy `source`, a table or subquery with `head` and `tail`, and add the column `split`."""
        settings, test_fraction = self._settings, self._test_fraction
        pair_hash = build_pair_hash_sql(settings.seed, *map(build_split_key_sql, ("h", "t")))
        # If held-out facts enlarge test, dev shrinks in proportion with train.
        dev_scale = f"(1 - {test_fraction}) / {1 - settings.test_fraction}"
        query = f"""
            SELECT * EXCLUDE (pair_hash, is_heldout),
                   CASE WHEN coalesce(is_heldout, pair_hash >= {1 - test_fraction}) THEN 'test'
                        WHEN pair_hash < {settings.dev_fraction}
                                         * if(is_heldout IS NULL, {dev_scale}, 1) THEN 'dev'
                        ELSE 'train' END AS split
            FROM (SELECT source.*, {pair_hash} AS pair_hash, is_heldout
                  FROM {source} AS source
                  JOIN {self._entities} h ON h.entity = head
                  JOIN {self._entities} t ON t.entity = tail
                  LEFT JOIN {self._fixed_pairs}
                  ON low = least(head, tail) AND high = greatest(head, tail))
        """
        return create_table(self._db, label, query)

    def select_nil_splits(self, pairs: Table, run_entities: Table) -> str:
        """Return a query for the (head, tail, split) of the `pairs` that have a NIL entity.

        The KB cannot label them, so dev and test have none. Dev's fraction is "calibration".
        """
        pair_hash = build_pair_hash_sql(self._settings.seed, *map(build_split_key_sql, ("h", "t")))
        return f"""
            SELECT head, tail,
                   if({pair_hash} < {self._settings.dev_fraction}, 'calibration', 'train') AS split
            FROM {pairs} JOIN {run_entities} h ON h.entity = head
            JOIN {run_entities} t ON t.entity = tail WHERE h.nil OR t.nil
        """
