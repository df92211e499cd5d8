"""The `Language` defaults, and a language that is defined outside the package."""

import ast
import re
from dataclasses import replace
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path

import pytest
from linkers import build_scanner, link_text

import relmine
from relmine import Document, RelmineError
from relmine.data import registry
from relmine.lang.language import Language, get_language, languages
from relmine.linking.gazetteer import Gazetteer


class Dutch(Language):
    function_words = frozenset({"de", "een", "en", "het", "in", "is", "niet"})
    company_suffixes = frozenset({"Bv"})
    ampersand_word = "en"
    demonyms = {"Franse": ["Frankrijk"]}  # noqa: RUF012
    name_rules = replace(Language.name_rules, definite_article="de")
    value_words = replace(Language.value_words, magnitude_exponents={"miljoen": 6}, range_words=())

    def inflect_noun(self, noun):
        return {f"{noun}en"}

    def is_hedged(self, text, span):
        return " niet " in text[min(span) : max(span)]

    def find_sentence_starts(self, text):
        return [0, *(match.end() for match in re.finditer(r"[.;] ", text))]


@pytest.fixture
def dutch(monkeypatch):
    monkeypatch.setattr(registry, "_registrations", {})
    languages.register("nl")(Dutch)


@pytest.mark.parametrize(
    ("lang", "class_name"),
    [("en", "English"), ("EN_gb", "English"), ("de-CH", "German"), ("lb", "German")],
)
def test_primary_subtag_selects_cached_language(lang, class_name):
    assert type(get_language(lang)).__name__ == class_name
    assert get_language(lang) is get_language(lang)


def test_invalid_code_raises():
    with pytest.raises(RelmineError, match="not a language code"):
        get_language("english")


def test_language_without_module_has_no_english_linking_rules():
    names = ["Ada Voss", "France", "allergy", "A & B"]
    text = "Ada Voss sings. She met a French poet with allergies at A and B."
    options = {"title": "Ada Voss", "people": ["Ada Voss"]}
    assert len(link_text(names, text, **options)) == 5
    assert link_text(names, text, lang="nl", **options) == ["Ada Voss"]
    assert not get_language("nl").detects_hedges
    assert not get_language("nl").is_hedged("Norva may buy Telk.", (0, 5, 14, 18))


@pytest.mark.parametrize(
    ("name", "surface_form"),
    [
        ("Norva BV", "Norva"),
        ("Voss & Ito", "Voss en Ito"),
        ("Frankrijk", "Franse"),
        ("De Blauwe Rivier", "de Blauwe Rivier"),
        ("fiets", "fietsen"),
        ("weefstoel", "weefstoelen"),
    ],
)
def test_registered_language_changes_linking(name, surface_form, request):
    text = f"Wij zien {surface_form} vandaag."
    assert link_text([name], text, lang="nl") == []
    request.getfixturevalue("dutch")
    assert link_text([name], text, lang="nl") == [f"{surface_form}={name}"]


def test_registered_language_changes_values_hedges_and_sentences(dutch):
    language = get_language("nl-BE")
    assert language.value_parser.parse_value("2,5 miljoen") == ("number", "2500000")
    assert [value for *_, value in language.value_parser.find_values("480 412 BC")] == [
        "480",
        "-412",
    ]
    assert language.detects_hedges
    assert language.is_hedged("Norva koopt niet Telk.", (0, 5, 17, 21))
    scanner, _ = build_scanner(["Norva", "Telk"], lang="nl")
    result = scanner([Document("d", "Het regent; Norva koopt Telk.")])
    assert result.sentences["text"].to_pylist() == ["Norva koopt Telk."]


def test_align_workers_use_registered_language(dutch, align, monkeypatch):
    monkeypatch.setattr("relmine.execution.shards._MIN_POOL_SHARDS", 1)
    facts = [("Ada Voss", "makes", "weefstoel"), ("Ben Ito", "makes", "klomp")]
    texts = ["Ada Voss maakt weefstoelen.", "Ben Ito maakt klompen."]
    assert align(facts, texts, lang="nl", workers=2).funnel["matched_facts"] == 2


def test_run_made_with_a_plugin_does_not_fall_back_to_default_rules(dutch, align):
    run = align([("Ada Voss", "makes", "klomp")], ["Ada Voss maakt klompen."], lang="nl")
    assert Gazetteer.load(run.tables).lang == "nl"
    registry.restore_registrations({})
    with pytest.raises(relmine.RelmineError, match=r'Unknown language "nl".*install its package'):
        Gazetteer.load(run.tables)


def test_entry_point_provides_language(monkeypatch):
    entry_point = EntryPoint("fy", f"{__name__}:Dutch", "relmine.languages")
    monkeypatch.setattr(registry, "_find_entry_points", lambda: EntryPoints([entry_point]))
    assert type(get_language("fy")) is Dutch


def test_only_lang_package_imports_language_modules():
    root = Path(relmine.__file__).parent
    for path in set(root.rglob("*.py")) - set(root.glob("lang/**/*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    assert not re.match(r"relmine\.lang\.\w\w\b", f"{node.module}.{alias.name}"), (
                        path
                    )
