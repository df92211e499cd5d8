"""The options that several commands share, and those that are generated from the settings."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Argument, Option

from relmine.data.settings import get_stage_fields
from relmine.data.settings.train import Hyperparameters

KB_HELP = "A knowledge base: a file or directory. Repeat for more."
_HYPERPARAMETER_PANEL = "Hyperparameters (some defaults depend on the data and the device)"

RunDirectory = Annotated[Path, Argument(metavar="RUN", help="A run directory.", show_default=False)]
Kb = Annotated[list[Path] | None, Option(help=KB_HELP)]
Names = Annotated[list[Path] | None, Option(help="A list of entities with no facts.")]
Texts = Annotated[
    list[str], Option(metavar="PATH", help="Text: a file, directory or URL. Repeat for more.")
]
OutputDirectory = Annotated[Path, Option(help="The run directory to write.")]
Relations = Annotated[
    str | None,
    Option(help="Ids, last segments or labels, with commas. Default: all with enough facts."),
]
Heldout = Annotated[
    list[Path] | None, Option(help="Your own test facts, in any format that --kb accepts.")
]
SettingsFile = Annotated[
    Path | None, Option(help="A TOML settings file. Options override its values.")
]
Facts = Annotated[
    Path | None,
    Option(help="Facts to review, as `extract` writes .jsonl. Default: the run's own predictions."),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an output file that is not as relmine wrote it.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to stderr.")]


def add_settings_options[Command: Callable[..., None]](
    *selectors: str,
) -> Callable[[Command], Command]:
    """Replace a command's `**options` with one option for each field that `selectors` name.

    An option that is not passed is None, so that the settings file's value applies.
    """

    def decorate(command: Command) -> Command:
        declared = signature(command)
        *parameters, _ = declared.parameters.values()
        parameters += [_build_parameter(*item) for item in get_stage_fields(*selectors).items()]
        cast(Any, command).__signature__ = declared.replace(parameters=parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def _build_parameter(name: str, field: FieldInfo) -> Parameter:
    value_type = field.annotation
    while get_origin(value_type) not in (None, Literal):  # Remove `| None` and the constraints.
        value_type = get_args(value_type)[0]
    has_default = field.default is not None and value_type is not bool
    option = Option(
        help=f"{field.description} Default: {field.default}." if has_default else field.description,
        show_default=False,
        rich_help_panel=_HYPERPARAMETER_PANEL if name in Hyperparameters.model_fields else None,
    )
    annotation = Annotated[value_type | None, option]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
