"""The roles of predicates and the patterns of ids, from vocabulary.toml and the settings."""

import fnmatch
import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files

from relmine.data.relations import Relation, find_relation
from relmine.data.settings import Settings
from relmine.kb.iris import ID_NAMESPACE, unwrap_iri

_FREEBASE_NAME = re.compile(r"(?:https?://rdf\.freebase\.com/(?:ns/)?|ns:|fb:)(.+)")
_DOTTED_NAME = re.compile(r"[a-z_]+(?:\.[a-z_0-9]+){2,}")


class Vocabulary:
    """vocabulary.toml documents the attributes."""

    def __init__(self, settings: Settings) -> None:
        config = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
        self.prefixes: dict[str, str] = config["prefixes"] | settings.prefixes
        self.schema_ids = "|".join(config["schema_ids"])
        self.entity_ids = "|".join(config["entity_ids"])
        self.item_ids: str = config["item_ids"]
        self.term_ids: str = config["term_ids"]
        self.mediator_ids: str = config["mediator_ids"]
        self.page_types: list[str] = config["page_types"]
        self.page_type_names: str = config["page_type_names"]
        self.subclass_predicates = self._compile_patterns(config["subclass_predicates"])
        self.class_types = [self.expand_name(name) for name in config["class_types"]]
        self.person_types: list[str] = config["person_types"]
        self.symmetric_relations: list[str] = config["symmetric"]
        self.schema_types = self._compile_patterns(config["schema_types"])
        self.empty_types = self._compile_patterns(config["empty_types"])
        self._universal_classes = self._compile_patterns(config["universal_classes"])
        self._axiom_kinds, self._class_mention_types = (
            {key: self._compile_patterns(patterns) for key, patterns in config[table].items()}
            for table in ("axioms", "class_mention_types")
        )
        user_roles = settings.predicates.model_dump()
        roles = [*user_roles.items(), *config["predicates"].items()]
        self._roles = [
            (role, self._compile_patterns(patterns)) for role, patterns in roles if patterns
        ]
        self._user_role_count = sum(map(bool, user_roles.values()))

    def declare_roles(self, roles: Mapping[str, str]) -> bool:
        """Set `roles`, at a lower priority than the settings. Return whether any role changed."""
        previous = {predicate: self.get_role(predicate) for predicate in roles}
        for predicate, role in roles.items():
            pattern = re.compile(re.escape(normalize_schema_org(predicate)) + "$")
            self._roles.insert(self._user_role_count, (role, pattern))
        return any(self.get_role(predicate) != role for predicate, role in previous.items())

    def expand_name(self, name: str) -> str:
        """Expand a prefixed name, and rewrite a Freebase name with slashes."""
        if name.startswith(ID_NAMESPACE):
            return unwrap_iri(name)
        prefix, colon, rest = name.partition(":")
        if colon and prefix in self.prefixes:
            return self.prefixes[prefix] + rest
        if match := _FREEBASE_NAME.fullmatch(name):
            return "/" + match[1].replace(".", "/")
        return "/" + name.replace(".", "/") if _DOTTED_NAME.fullmatch(name) else name

    def get_role(self, predicate: str) -> str:
        """Return the key of [predicates] in vocabulary.toml that matches `predicate`."""
        predicate = normalize_schema_org(predicate)
        matches = (role for role, pattern in self._roles if pattern.match(predicate))
        return next(matches, "relations")

    def get_axiom_kind(self, predicate: str) -> str | None:
        """Return the key of [axioms] in vocabulary.toml that matches `predicate`, if any."""
        return next(iter(_match_keys(self._axiom_kinds, predicate)), None)

    def get_class_mention_types(self, class_id: str) -> set[str]:
        """Return the keys of [class_mention_types] in vocabulary.toml that match `class_id`."""
        return set(_match_keys(self._class_mention_types, class_id))

    def is_universal_class(self, class_id: str) -> bool:
        return bool(self._universal_classes.match(normalize_schema_org(class_id)))

    def has_subclass_predicate(self, names: Iterable[str]) -> bool:
        return any(self.subclass_predicates.match(self.expand_name(name)) for name in names)

    def is_term(self, identifier: str) -> bool:
        """Return whether `identifier` belongs to a terminology such as OBO or MeSH."""
        return bool(re.search(self.term_ids, identifier))

    def find_relation(self, name: str, relations: Iterable[Relation]) -> Relation:
        """Return the relation whose id, prefixed name, last segment or label is `name`."""
        return find_relation(self.expand_name(name), relations)

    def _compile_patterns(self, patterns: list[str]) -> re.Pattern[str]:
        expressions = (fnmatch.translate(self.expand_name(pattern)) for pattern in patterns)
        return re.compile("|".join(expressions), re.IGNORECASE)


def _match_keys(patterns: Mapping[str, re.Pattern[str]], iri: str) -> list[str]:
    return [key for key, pattern in patterns.items() if pattern.match(normalize_schema_org(iri))]


def normalize_schema_org(iri: str) -> str:
    return iri.replace("https://schema.org/", "http://schema.org/")
