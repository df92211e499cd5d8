"""The Jinja environment of the report and of the server's pages. It escapes every value."""

import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from relmine.data.progress import format_count_name
from relmine.evaluation.examples import split_by_role
from relmine.evaluation.formatting import (
    TOO_FEW,
    format_difference,
    format_percent,
    format_score,
    format_spread,
    is_too_few,
)
from relmine.evaluation.reviewed_precision import ReviewedPrecision


def create_environment(package: str = "relmine.evaluation", directory: str = ".") -> Environment:
    environment = Environment(
        loader=PackageLoader(package, directory),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": format_percent,
        "score": format_score,
        "spread": format_spread,
        "difference": format_difference,
        "number": "{:,}".format,
        "count_name": format_count_name,
        "split_by_role": split_by_role,
    }
    environment.globals["TOO_FEW"] = TOO_FEW
    environment.tests["too_few"] = is_too_few
    return environment


def replace_reviewed_section(report: str, reviewed: Sequence[ReviewedPrecision]) -> str:
    """Return the saved HTML `report`, with its reviewed precision replaced by `reviewed`."""
    section = create_environment().get_template("reviewed.html").render(reviewed=reviewed)
    return re.sub("(?s)<!--reviewed-->.*?<!--/reviewed-->", lambda _: section, report)
