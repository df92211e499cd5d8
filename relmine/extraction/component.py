"""The spaCy component. spaCy imports this module at startup, so slow imports are deferred."""

import os
import shutil
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from relmine.corpus.spacy_pipeline import add_spacy_annotations
from relmine.data.errors import RelmineError
from relmine.data.records import Document, Fact

if TYPE_CHECKING:
    from relmine.extraction.extractor import Extractor

_USER_DATA_KEY = "relmine"  # in `Doc.user_data`, where plain values survive serialisation


class RelationComponent:
    """Sets `doc._.relations`. It uses the sentences and entities of earlier components."""

    def __init__(self, model: str | None, **options: Any) -> None:
        """`options` are `[extract]` settings."""
        self._model, self._options = model, options
        self._process_id = os.getpid()
        Doc.set_extension("relations", getter=_get_relations, force=True)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the extractor: each process of `nlp.pipe(n_process=...)` loads the model."""
        return {name: value for name, value in vars(self).items() if name != "extractor"}

    def _initialize_child_process(self) -> None:
        """Thread pools do not survive a fork, and the sibling processes use the other cores."""
        import torch

        torch.set_num_threads(1)
        # The parent's ONNX Runtime session would wait for its missing threads when destroyed.
        self._inherited_extractor = vars(self).pop("extractor", None)
        self._process_id = os.getpid()

    @cached_property
    def extractor(self) -> Extractor:
        """Loaded at first use, since `from_disk` replaces the model path in the config."""
        from relmine.extraction.extractor import Extractor

        if self._model is None:
            raise RelmineError(
                "The relmine component has no model. "
                'Set one: nlp.add_pipe("relmine", config={"model": "run/model"})'
            )
        return Extractor.load(self._model, workers=1, **self._options)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        if self._process_id != os.getpid():
            self._initialize_child_process()
        for docs in minibatch(stream, size=batch_size):
            documents = [add_spacy_annotations(Document("", doc.text), doc) for doc in docs]
            for doc, facts in zip(docs, self.extractor.extract_each(documents), strict=True):
                doc.user_data[_USER_DATA_KEY] = [fact.as_dict() for fact in facts]
                yield doc

    def to_disk(self, path: str | Path, **unused: Any) -> None:
        source = self.extractor.path
        if Path(path).resolve() != source.resolve():
            shutil.copytree(source, path, dirs_exist_ok=True)

    def from_disk(self, path: str | Path, **unused: Any) -> Self:
        self._model = str(Path(path).resolve())
        vars(self).pop("extractor", None)
        return self


def _get_relations(doc: Doc) -> list[Fact]:
    return [Fact.from_dict(record) for record in doc.user_data.get(_USER_DATA_KEY, ())]


@Language.factory(
    "relmine",
    default_config={
        "model": None,
        "precision": None,
        "min_score": None,
        "known_only": False,
        "device": None,
    },
    assigns=["doc._.relations"],
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    precision: float | None,
    min_score: float | None,
    known_only: bool,
    device: str | None,
) -> RelationComponent:
    return RelationComponent(
        model, precision=precision, min_score=min_score, known_only=known_only, device=device
    )
