"""The tables that `load_kb` leaves in the database."""

from dataclasses import astuple

import pytest

from relmine import RelmineError, Settings
from relmine.data.progress import SILENT
from relmine.data.settings.inputs import RelationSettings
from relmine.execution.database import count_rows, open_temp_database
from relmine.kb.load import load_kb
from relmine.kb.relations import define_relations

# The subproperty of rdfs:label forces a second pass, and the other axioms run optional steps.
TURTLE = """
@prefix : <http://x.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:fullName rdfs:subPropertyOf rdfs:label . :leads rdfs:subPropertyOf :worksFor .
:Ada :fullName "Ada Voss" ; :leads :Norva ; owl:sameAs :AdaVoss .
"""


def list_tables(db):
    return {name for (name,) in db.execute("SHOW TABLES").fetchall()}


def test_load_leaves_only_the_result_tables(write):
    settings = Settings(relations={"ledBy": {"path": "^leads"}})
    with open_temp_database() as db:
        kb = load_kb(db, write("kb.ttl", TURTLE), settings, "en", False, SILENT)
        assert list_tables(db) == set(astuple(kb.tables))
        assert count_rows(db, kb.tables.facts) == 3


def test_invalid_definition_leaves_the_database_unchanged(write):
    definitions = {"ledBy": RelationSettings(path="^leads"), "other": RelationSettings(path="x")}
    with open_temp_database() as db:
        kb = load_kb(db, write("kb.ttl", TURTLE), Settings(), "en", False, SILENT)
        with pytest.raises(RelmineError, match='no relation "x"'):
            define_relations(db, kb.tables, kb.relations, definitions, kb.vocabulary)
        assert list_tables(db) == set(astuple(kb.tables))
        assert count_rows(db, kb.tables.facts) == 2
