"""This module writes the tables and the plot of the study of drops."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

from matplotlib.figure import Figure

from simeval.evaluation.report.plots import COLOURS, svg_of
from simeval.tools.training.markdown import markdown_table
from simeval.tools.training.studies.agreement import (
    Estimate,
    Pair,
    mean_error,
    rank_correlation,
    worst_gap,
    worst_misranking,
)

_Groups = Mapping[str, Sequence[Pair]]
_COLUMNS = ["rendered", "real", "Spearman", "mean error", "worst misranking"]
_POINTS = 100


def drop_paragraphs(by_domain: _Groups, by_set: _Groups) -> list[str]:
    """Return the agreement of the drops: in each domain, in all together, and for each set of photographs."""
    everything = [pair for pairs in by_domain.values() for pair in pairs]
    models = {pair.model: pair.family for pair in everything}
    paragraphs = [
        f"The mean drop of {len(models)} models of {len(set(models.values()))} families, in points, and how the "
        "rendered drops agree with the real ones. In brackets are 95% intervals, from holding out each family in turn; "
        "for the worst misranking, its range.",
        _table("domain", {**by_domain, "all": everything}),
    ]
    if worst := worst_misranking(everything):
        paragraphs.append(
            f"The worst misranking is in {worst.domain}. On photographs {worst.higher} loses {_POINTS * worst.gap:.1f} "
            f"points more than {worst.lower}, and in the world it loses no more."
        )
    if len(by_set) > len(by_domain):
        own = {name: pairs for name, pairs in by_set.items() if name not in by_domain}
        paragraphs += ["A domain's real drop is the mean over its sets. Each set alone:", _table("photographs", own)]
    return [*paragraphs, "Each model's drops, rendered and real:", _model_table(by_domain)]


def clear_paragraphs(by_metric: _Groups) -> list[str]:
    """Return the agreement of the scores themselves, in good conditions."""
    return ["The scores in good conditions, in per cent:", _table("metric", by_metric), _model_table(by_metric)]


def plot(by_domain: _Groups) -> bytes:
    """Return an SVG plot of each rendered drop against the real one."""
    return svg_of(partial(_draw, by_domain), (6.0, 4.4))


def _table(heading: str, groups: _Groups) -> str:
    rows = [
        [
            name,
            f"{_POINTS * fmean(each.rendered for each in pairs):.1f}",
            f"{_POINTS * fmean(each.real for each in pairs):.1f}",
            _cell(rank_correlation(pairs), 1, 2),
            _cell(mean_error(pairs), _POINTS, 1),
            _cell(worst_gap(pairs), _POINTS, 1),
        ]
        for name, pairs in groups.items()
    ]
    return markdown_table([heading, *_COLUMNS], rows)


def _cell(estimate: Estimate, scale: float, digits: int) -> str:
    if estimate.value is None:
        return "not defined"
    value, *ends = (f"{scale * each:.{digits}f}" for each in (estimate.value, *(estimate.interval or ())))
    return f"{value} ({' to '.join(ends)})" if ends else value


def _model_table(groups: _Groups) -> str:
    rows = [
        [pairs[0].model, *(f"{_POINTS * each.rendered:.1f}, {_POINTS * each.real:.1f}" for each in pairs)]
        for pairs in zip(*groups.values(), strict=True)
    ]
    return markdown_table(["model", *groups], rows)


def _draw(by_domain: _Groups, figure: Figure) -> None:
    axes = figure.add_subplot()
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    for index, (domain, pairs) in enumerate(by_domain.items()):
        real, rendered = [_POINTS * each.real for each in pairs], [_POINTS * each.rendered for each in pairs]
        axes.plot(real, rendered, "o", color=COLOURS[index % len(COLOURS)], markersize=4, label=domain)
    axes.set(xlabel="drop on photographs, points", ylabel="drop in the world, points")
    axes.grid()
    if by_domain:
        figure.legend(loc="outside right upper", frameon=False)
