"""`align`: a knowledge base and text to labelled bags."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from relmine.api.options import accept_settings
from relmine.corpus.corpus import Corpus
from relmine.data.errors import RelmineError
from relmine.data.mention_types import TaggedSpan, TagTexts
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import Settings
from relmine.data.settings.align import DEFAULT_RECOGNIZER
from relmine.distant.alignment import align_corpus
from relmine.distant.sample_tagging import TaggerFactories
from relmine.distant.split_kb import KbSourceSet
from relmine.kb.load import KbSources
from relmine.lang.language import get_language
from relmine.linking.windows import check_window
from relmine.storage.paths import PathLike, Paths, to_path_list
from relmine.storage.run_directory import Run


@accept_settings("align")
def align(
    *,
    kb: KbSources | None = None,
    text: Paths,
    out: PathLike,
    names: Paths | None = None,
    relations: str | Iterable[str] | None = None,
    heldout: KbSources | None = None,
    settings: Settings,
    progress: Progress = SILENT,
) -> Run:
    """Link the KB's entities in `text`, and write labelled, split bags to the run directory `out`.

    `relations` are ids, last segments or labels; the default is all that have enough aligned
    facts, and those that `settings` describe. Without `kb`, a recogniser finds the entities, and
    `label` supplies the labels. `heldout` has the test facts, and `names` are lists of entities.
    Each `[align]` setting is also a keyword.
    """
    check_window(settings.align.window)
    relation_names = relations.split(",") if isinstance(relations, str) else relations or ()
    kb_inputs = KbSourceSet(
        sources=kb,
        name_files=to_path_list(names or ()),
        heldout_sources=heldout,
        relation_names=[name.strip() for name in relation_names if name.strip()],
    )
    if kb is None and not (kb_inputs.relation_names or settings.relations):
        raise RelmineError(
            "There is no relation to learn. Pass a knowledge base with --kb, name the relations "
            'with --relations "born in,employer", or describe them in a --settings file:\n'
            '  [relations.employer]\n  description = "{head} works for {tail}."'
        )
    if kb is None and not names and heldout is not None:
        raise RelmineError(
            "--heldout facts name the entities of --kb or --names, and there is neither. To "
            "measure a model that has no KB, pass annotated text to `relmine evaluate --gold`."
        )
    corpus = Corpus(text, settings.columns, progress)
    create_taggers = partial(select_taggers, settings, progress)
    return align_corpus(kb_inputs, corpus, out, settings, create_taggers, progress)


def select_taggers(
    settings: Settings, progress: Progress, has_kb: bool = True
) -> TaggerFactories | None:
    """Resolve `[align] ner`. Return None if no sample is to be tagged."""
    name = settings.align.ner or os.environ.get("RELMINE_NER") or None
    is_default = name is None
    if is_default and has_kb and settings.train.model == "mintz":
        return None  # The baseline needs no download.
    if is_default and get_language(settings.align.lang).code == "en":
        name = DEFAULT_RECOGNIZER
    if name and name.lower() == "none":
        return None

    def load_named_recognizer(name: str) -> TagTexts:
        if not Path(name).is_dir():
            progress.note(
                f"The recogniser {name} tags a sample of the text. It is downloaded from "
                "huggingface.co unless it is cached." + " --ner none skips this." * has_kb
            )
        return load_recognizer(name, settings.train.device, progress)

    return TaggerFactories(
        recognizer=name,
        is_recognizer_required=not is_default,
        load_recognizer=load_named_recognizer,
        train_domain_tagger=lambda texts, spans: train_domain_tagger(
            texts, spans, settings, progress
        ),
        domain_tagger_identity=settings.train.model_dump_json(
            include={"encoder", "tagger_epochs", "tagger_learning_rate"}
        ),
    )


def load_recognizer(name: str, device: str | None, progress: Progress) -> TagTexts:
    """Import torch only if a recogniser is needed."""
    from relmine.models import recognizer

    return recognizer.load_recognizer(name, device, progress)


def train_domain_tagger(
    texts: list[str], spans: list[TaggedSpan], settings: Settings, progress: Progress
) -> TagTexts:
    """Import torch only if a domain tagger is needed."""
    from relmine.training import tagger_training

    return tagger_training.train_domain_tagger(texts, spans, settings, progress)
