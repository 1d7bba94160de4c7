"""The report: one HTML file that needs nothing else, and runs no script."""

import base64
from collections.abc import Sequence
from functools import partial

import jinja2
from matplotlib import colormaps
from matplotlib.colors import to_hex

from simeval.labels import class_colour
from simeval.records.manifest import Manifest
from simeval.records.store import RunFolder
from simeval.reports.figures import figure, hundredths, milliseconds, percent, tenths
from simeval.reports.findings import finding, place
from simeval.reports.footage import overlays_of
from simeval.reports.overhead import Overhead, svg_points
from simeval.reports.plots import domain_plot
from simeval.reports.section import Section
from simeval.reports.strips import strips_of
from simeval.reports.timing import stage_plot, timed_of, trade_plot
from simeval.reports.verdict import Run


def render_page(run: Run, manifest: Manifest, sections: Sequence[Section], folder: RunFolder) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simeval.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        figure=figure,
        milliseconds=milliseconds,
        percent=percent,
        tenths=tenths,
        hundredths=hundredths,
        place=place,
        svg_points=svg_points,
        heat=_heat,
        data_uri=_data_uri,
        colour=_colour,
    )
    model_classes = {model.name: model.classes for model in manifest.models}
    failing = sum(bool(each.navigation and each.navigation.success_rate < 1) for each in run.results)
    return environment.get_template("report.html").render(
        run=run,
        manifest=manifest,
        sections=sections,
        domain_plot=domain_plot,
        finding=finding,
        model_classes=model_classes,
        overlays_of=partial(overlays_of, folder=folder),
        timed_of=timed_of,
        stage_plot=stage_plot,
        trade_plot=trade_plot,
        overhead=Overhead(folder, failing),
        strips_of=partial(strips_of, model_classes=model_classes, folder=folder),
    )


def _data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _colour(name: str) -> str:
    return "#" + bytes(class_colour(name)).hex()


def _heat(score: float | None) -> str:
    """A table cell's style for a score in 0..1: darker is better. The darkest shade still carries black text."""
    if score is None:
        return ""
    return f"background:{to_hex(colormaps['Blues'](0.02 + 0.5 * score))}"
