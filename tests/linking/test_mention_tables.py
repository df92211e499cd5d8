from linkers import build_scanner

from relmine import Document
from relmine.execution.database import open_temp_database
from relmine.linking.mention_tables import load_mention_tables


def test_shards_get_corpus_wide_ids_and_repeated_sentences_are_dropped():
    scanner, _ = build_scanner(["Norva", "Telk", "Oslo"])
    texts = ["Norva bought Telk.", "Norva bought Telk. Telk left Oslo."]
    shards = [scanner([Document("d", text)]) for text in texts]
    with open_temp_database() as db:
        tables, statistics = load_mention_tables(db, shards)
        mentions = db.execute(f"""
            SELECT sentence, text, list(entity ORDER BY entity)
            FROM {tables.mentions} JOIN {tables.sentences} USING (sentence)
            GROUP BY ALL ORDER BY sentence
        """).fetchall()
        entity_counts = db.execute(
            f"SELECT count(*) FROM {tables.document_entities} GROUP BY document ORDER BY document"
        ).fetchall()
    assert mentions == [(0, "Norva bought Telk.", [0, 1]), (2, "Telk left Oslo.", [1, 2])]
    assert entity_counts == [(2,), (3,)]
    assert (statistics["repeated_sentences"], statistics["sentences_with_two_entities"]) == (1, 2)
