"""The commands. Each is a few lines over the Python function of the same name."""

import atexit
import gc
import io
import os
import sys
import warnings
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import relmine
from relmine.cli import evaluations, explanations, facts, sources, views
from relmine.cli.options import (
    Facts,
    Heldout,
    Json,
    Kb,
    Names,
    OutputDirectory,
    Overwrite,
    Relations,
    RunDirectory,
    SettingsFile,
    Texts,
    add_settings_options,
)
from relmine.cli.terminal import print_result, report_progress
from relmine.data.errors import RelmineError
from relmine.data.progress import SILENT
from relmine.data.records import Status
from relmine.data.settings import TEACHER_OPTIONS
from relmine.training.process_group import ProcessGroup

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"relmine {version('relmine')}")
        raise typer.Exit


def _skip_final_collection() -> None:
    # torch imports triton, which reports every object that outlives the interpreter as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


@app.callback()
def main(
    context: typer.Context,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a knowledge base and raw text into a relation extractor, with no labelling by hand."""
    # A command retains millions of objects, and scanning them for cycles takes seconds.
    gc.set_threshold(100_000)
    if context.invoked_subcommand != "label":  # A user's rules may leave a file to be closed.
        atexit.register(_skip_final_collection)
    # Library warnings are for developers. -W and PYTHONWARNINGS take precedence over this filter.
    warnings.simplefilter("ignore", append=True)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show every name.


def _call_command(name: str, arguments: dict[str, Any]) -> Any:
    """Call `relmine.NAME` with a command's `locals()`, and report its progress and errors."""
    keywords = {
        key: value
        for key, value in (arguments | arguments["options"]).items()
        if key not in ("json", "options") and value is not None
    }
    is_main_process = not ProcessGroup.from_environment().rank
    with report_progress() as progress:
        return getattr(relmine, name)(**keywords, progress=progress if is_main_process else SILENT)


@app.command()
@add_settings_options("align", *TEACHER_OPTIONS, "train")
def run(
    text: Texts,
    out: OutputDirectory,
    kb: Kb = None,
    names: Names = None,
    relations: Relations = None,
    heldout: Heldout = None,
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Align, label with a teacher, train and evaluate."""
    print_result(_call_command("run", locals()), evaluations.render_evaluation, json)


@app.command()
@add_settings_options("align.lang", "align.strict")
def kb(
    sources: Annotated[list[Path], Argument(metavar="KB...", help="Files or directories.")],
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Show what is read from a knowledge base: entities, facts, relations, skipped lines."""
    print_result(_call_command("kb", locals()), views.render_kb_summary, json)


@app.command()
@add_settings_options("align")
def align(
    text: Texts,
    out: OutputDirectory,
    kb: Kb = None,
    names: Names = None,
    relations: Relations = None,
    heldout: Heldout = None,
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Find the knowledge base's entities in text, and build labelled bags."""
    print_result(views.summarize_run(_call_command("align", locals())), views.render_new_run, json)


@app.command("import")
@add_settings_options("import_bags")
def import_bags(
    train: Annotated[
        list[Path],
        Option(help="OpenNRE, NYT10 or WRENCH rows; PubTator or DocRED. Repeat for more."),
    ],
    test: Annotated[list[Path], Option(help="The test rows or documents.")],
    out: OutputDirectory,
    dev: Annotated[list[Path] | None, Option(help="Default: a tenth of train.")] = None,
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Create a run directory from labelled bags or annotated documents."""
    print_result(
        views.summarize_run(_call_command("import_bags", locals())), views.render_new_run, json
    )


@app.command()
def inspect(
    run: RunDirectory,
    relation: Annotated[str | None, Option(help="Show only this relation.")] = None,
    samples: Annotated[int, Option(min=0, help="Sample bags for each relation.")] = 2,
    json: Json = False,
) -> None:
    """Show why facts did not align, the most frequent names, and sample bags."""
    with report_progress():
        result = relmine.inspect(run, relation=relation, samples=samples)
    print_result(result, views.render_inspection, json)


@app.command()
@add_settings_options("label")
def label(
    run: RunDirectory,
    rules: Annotated[
        list[Path] | None, Option(help="A Python file of labelling functions, which is executed.")
    ] = None,
    settings: SettingsFile = None,
    kb: Annotated[list[Path] | None, Option(help="A further knowledge base, as a source.")] = None,
    labels: Annotated[list[Path] | None, Option(help="A table of annotators' votes.")] = None,
    model: Annotated[Path | None, Option(help="A trained model, as a source.")] = None,
    without: Annotated[list[str] | None, Option(help="A source to exclude.")] = None,
    gold: Annotated[Path | None, Option(help="Measure the sources on these labels.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Apply a teacher, rules and other sources to a run, and analyse each source."""
    print_result(_call_command("label", locals()), sources.render_labeling, json)


@app.command()
@add_settings_options("train")
def train(
    run: RunDirectory,
    gold: Annotated[
        list[Path] | None,
        Option(help="Clean labels to train on too, in a format that import reads."),
    ] = None,
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a model on a run's bags, and save it as RUN/model."""
    result = _call_command("train", locals())
    if not ProcessGroup.from_environment().rank:
        print_result(result, views.render_training, json)


@app.command()
@add_settings_options("distill", *TEACHER_OPTIONS, "train")
def distill(
    run: RunDirectory,
    gold: Annotated[Path | None, Option(help="Select the rounds on these labels, not dev.")] = None,
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Self-train while the model improves. The training options default to RUN/model's."""
    print_result(_call_command("distill", locals()), sources.render_distillation, json)


@app.command()
@add_settings_options("evaluate")
def evaluate(
    run: RunDirectory,
    gold: Annotated[
        Path | None,
        Option(help="Score against these labels: raw text with passages, or what import reads."),
    ] = None,
    predictions: Annotated[Path | None, Option(help="Write every score to this CSV file.")] = None,
    overwrite: Overwrite = False,
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Measure precision and recall, compare the run's models, and write the report."""
    print_result(_call_command("evaluate", locals()), evaluations.render_evaluation, json)


@app.command()
@add_settings_options("evaluate.nlp", "evaluate.device")
def review(
    run: RunDirectory,
    facts: Facts = None,
    sheet: Annotated[Path | None, Option(help="Write the next facts to this CSV file.")] = None,
    size: Annotated[int, Option(min=1, help="Facts in the sheet.")] = 100,
    queue: Annotated[
        Literal["sample", "informative", "skipped"],
        Option(help="The sample measures precision; informative facts improve the model."),
    ] = "sample",
    relation: Annotated[str | None, Option(help="Only facts of this relation.")] = None,
    status: Annotated[Status | None, Option(help="Only facts with this status.")] = None,
    verdicts: Annotated[Path | None, Option(help="Read a sheet that has been filled in.")] = None,
    out: Annotated[
        Path | None, Option(help="Write the accepted facts: .jsonl, .csv, .nt, .ttl or .trig.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Check facts in a spreadsheet, show their true precision, and export the accepted ones."""
    print_result(_call_command("review", locals()), views.render_review, json)


@app.command()
@add_settings_options("extract.known_only", "extract.nlp", "extract.device")
def serve(
    run: Annotated[Path, Argument(metavar="RUN", help="A run directory or a model directory.")],
    facts: Facts = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 selects any free port.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            envvar="RELMINE_TOKEN",
            help="A secret for the pages and the API. Default: a random one, for the pages only.",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Review facts in a browser, and extract over HTTP."""
    _call_command("serve", locals())


@app.command()
@add_settings_options("extract")
def extract(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model directory, such as RUN/model.")],
    sentences: Annotated[
        list[str] | None, Argument(metavar="[TEXT]...", help="Text to read, in quotes.")
    ] = None,
    text: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="A file, directory or URL, or - for stdin. Repeat for more."),
    ] = None,
    out: Annotated[
        Path | None, Option(help="A .jsonl, .csv, .nt, .ttl or .trig file. Default: show a table.")
    ] = None,
    overwrite: Overwrite = False,
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Find facts in new text, each with its evidence. With no text, read standard input."""
    sentences, text = sentences or [], text or []
    collector = facts.FactCollector(out, json)
    with report_progress() as progress:
        if not (sentences or text) and sys.stdin.isatty():
            raise RelmineError("Pass text in quotes, as --text FILE, or on standard input.")
        if path := next(filter(os.path.exists, sentences), None):
            raise RelmineError(f"{path} is a file or directory. To read it, put --text before it.")
        reads_stdin = "-" in text or not (sentences or text)
        relmine.extract(
            model,
            text=[path for path in text if path != "-"],
            documents=chain(sentences, facts.read_standard_input(settings) if reads_stdin else ()),
            out=out,
            overwrite=overwrite,
            settings=settings,
            receive=collector,
            progress=progress,
            **options,
        )
    print_result(collector.build_summary(), collector.render_summary, json)


@app.command()
@add_settings_options(
    "extract.precision", "extract.min_score", "extract.known_only", "extract.nlp", "extract.device"
)
def explain(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model directory, such as RUN/model.")],
    text: Annotated[str, Argument(metavar="TEXT", help="A sentence or a document, in quotes.")],
    title: Annotated[str | None, Option(help="The document's title.")] = None,
    settings: SettingsFile = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Show a text's mentions, each pair's scores, and why a statement gave no fact."""
    if Path(text).is_file():
        with report_progress():
            raise RelmineError(f"{text} is a file. Pass the text itself, in quotes.")
    print_result(_call_command("explain", locals()), explanations.render_explanation, json)
