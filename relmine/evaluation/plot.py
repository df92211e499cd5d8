"""The report's plots, as PNG."""

import io
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from relmine.evaluation.calibration import ReliabilityBin
from relmine.evaluation.curve import Curve
from relmine.evaluation.formatting import TOO_FEW, is_too_few
from relmine.evaluation.results import Crossover, Evaluation


def plot_curves(curves: Mapping[str, Curve], result: Evaluation) -> bytes:
    """`result` belongs to the first of `curves`."""
    figure, axes = _create_figure(6.4, 4.8)
    scope = f"among {result.bags:,} entity pairs"
    if result.raw_text:
        scope = f"in {result.raw_text.passages:,} passages"
    title = f"{result.facts:,} facts {scope}"
    axes.set(xlabel="Recall", ylabel="Precision", title=title)
    if result.too_few_to_judge:
        counts = f"{result.correct} of {result.predicted:,} predictions are correct"
        axes.text(0.5, 0.5, f"{TOO_FEW.capitalize()}\n{counts}", ha="center", va="center")
        return _render_png(figure, axes)
    for index, (name, curve) in enumerate(curves.items()):
        recall, precision = [0, *curve.recall], [*curve.precision[:1], *curve.precision] or [0]
        label = f"{name}: AUC {100 * curve.auc:.1f}".replace("$", r"\$")
        width = 1.2 if index else 2
        axes.step(recall, precision, where="pre", label=label, linewidth=width, clip_on=False)
    if result.precision is not None and result.recall is not None and result.f1 is not None:
        label = f"{result.thresholds}: F1 {100 * result.f1:.1f}"
        label += " against the KB" * result.has_incomplete_kb
        axes.plot(result.recall, result.precision, "oC0", label=label, clip_on=False)
    axes.legend(loc="best")
    return _render_png(figure, axes)


def plot_reliability(bins: list[ReliabilityBin]) -> bytes:
    figure, axes = _create_figure(4.2, 3.8)
    bins = [score_bin for score_bin in bins if not is_too_few(score_bin.predictions)]
    axes.plot([0, 1], [0, 1], "--", color="grey", linewidth=1)
    mean_scores = [score_bin.mean_score for score_bin in bins]
    axes.plot(mean_scores, [score_bin.precision for score_bin in bins], "o-", clip_on=False)
    axes.set(xlabel="Score", ylabel="Precision")
    return _render_png(figure, axes)


def plot_crossover(crossover: Crossover) -> bytes:
    figure, axes = _create_figure(6.4, 4.2)
    sizes = crossover.sizes
    axes.axhline(crossover.weak, linestyle="--", color="grey", label="weak labels alone")
    axes.plot(sizes, crossover.clean, "o-", label="clean labels alone")
    axes.plot(sizes, crossover.both, "o-", label="both")
    axes.set(xlabel="Pairs labelled by hand", ylabel="AUC", xscale="log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.legend(loc="best")
    return _render_png(figure, axes, (sizes[0] / 1.3, sizes[-1] * 1.3))


def _create_figure(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), dpi=130, layout="constrained")
    return figure, figure.subplots()


def _render_png(figure: Figure, axes: Axes, x_limits: tuple[float, float] = (0, 1)) -> bytes:
    axes.set(xlim=x_limits, ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()
