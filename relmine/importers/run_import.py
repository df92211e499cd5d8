"""The `import` stage: load labelled files, check them, and write a run directory."""

from pathlib import Path

from relmine.data.bags import MAX_BAG_SIZE
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.records import Document
from relmine.data.settings.import_bags import ImportSettings
from relmine.distant.gazetteer import build_gazetteer
from relmine.distant.run_tables import RunRecord, RunTables, count_bags_and_facts, write_run
from relmine.execution.database import Database, count_rows, open_temp_database
from relmine.importers.dataset import SplitFiles
from relmine.importers.tables import import_files
from relmine.linking.corpus_statistics import sample_text
from relmine.storage.hashing import describe_file
from relmine.storage.paths import PathLike
from relmine.storage.run_directory import Run, lock_output_directory

_MAX_SAMPLED_SENTENCES = 30_000


def import_run(
    files: SplitFiles, output_directory: PathLike, settings: ImportSettings, progress: Progress
) -> Run:
    with lock_output_directory(output_directory) as run_directory, open_temp_database() as db:
        progress.advance("Reading", None)
        dataset = import_files(db, files, settings)
        tables = dataset.tables
        _check_bag_sizes(db, tables)
        stats = dataset.stats | {
            "entities": count_rows(db, tables.entities),
            "sentences": count_rows(db, tables.sentences),
        }
        stats |= count_bags_and_facts(db, tables)
        progress.funnel("import", stats)
        if dataset.shared_pair_count:
            progress.note(
                f"Entity pairs in more than one split: {dataset.shared_pair_count:,}. "
                + (
                    "They are kept, so the test scores will be overestimated."
                    if settings.keep_shared
                    else "Each stays only in test, or else in dev; --keep-shared keeps them all."
                )
            )
        if not (stats["train_facts"] or stats.get("votes")):
            raise RelmineError(
                f"{files['train'][0]}: no training facts are left. "
                "Every pair is NA, or belongs to dev or test."
            )
        text_sample = _sample_training_text(db, tables, settings.lang)
        gazetteer = build_gazetteer(
            db, dataset.entity_tables, tables.facts, text_sample, settings.lang
        )

        def write_extra_files(directory: Path) -> None:
            gazetteer.save(directory)
            if stats.get("votes"):
                votes = db.sql(f"FROM {dataset.votes} ORDER BY ALL")
                votes.write_parquet(str(directory / "votes.parquet"))

        fingerprinted_settings = {
            "command": "import",
            "lang": settings.lang,
            "seed": settings.seed,
            "keep_shared": settings.keep_shared,
            "window": dataset.window,
        }
        if dataset.votes:
            fingerprinted_settings["exclusive"] = dataset.is_exclusive
        inputs = {split: [*map(describe_file, paths)] for split, paths in files.items()}
        record = RunRecord(fingerprinted_settings, settings, stats, inputs)
        return write_run(run_directory, db, tables, record, write_extra_files)


def _check_bag_sizes(db: Database, tables: RunTables) -> None:
    query = f"SELECT bag FROM {tables.instances} GROUP BY bag HAVING count(*) > {MAX_BAG_SIZE}"
    if count_rows(db, f"({query})"):
        raise RelmineError(
            f"A pair has over {MAX_BAG_SIZE:,} sentences. Check that each entity has a unique id."
        )


def _sample_training_text(db: Database, tables: RunTables, lang: str) -> str:
    rows = db.execute(f"""
        SELECT text FROM {tables.sentences}
        SEMI JOIN (FROM {tables.instances}
                   SEMI JOIN (FROM {tables.bags} WHERE split = 'train') USING (bag))
        USING (sentence) ORDER BY md5(text) LIMIT {_MAX_SAMPLED_SENTENCES}
    """).fetchall()
    return sample_text((Document("", text) for (text,) in rows), lang)
