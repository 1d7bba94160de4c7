"""This is the off-road paper's ablation, in which its three additions are switched on in turn, and then ours."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from matplotlib.figure import Figure

from simeval.core.formatting import UNDEFINED
from simeval.core.labels import OFFROAD
from simeval.errors import Origin
from simeval.evaluation.report.plots import COLOURS, svg_of
from simeval.evaluation.suites.loading import load_scenario
from simeval.tools.training.markdown import escape, markdown_table
from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.studies.offroad import (
    RECIPE,
    UNSEEN_DOMAINS,
    miou_points,
    orchard_scenario,
    rendered_scenarios,
)
from simeval.tools.training.studies.study import Study, TomlTable


class _Variant(NamedTuple):
    folder: str
    san: bool = False
    cbam: bool = False
    rare_classes: bool = False
    local_contrast: bool = False

    def model_name(self, seed: int) -> str:
        return f"{self.folder}-{seed}"

    def recipe_changes(self) -> TomlTable:
        return {
            "network": {"san": self.san, "cbam": self.cbam, "local_contrast": self.local_contrast},
            "sampling": {"rare_classes": self.rare_classes},
        }


class _Protocol(NamedTuple):
    """A protocol says what all variants train on, as a change to the recipe and in words, and what scores them."""

    recipe_changes: TomlTable
    trained_on: str
    scenarios: list[TomlTable]
    note: str = ""


_VARIANTS = {
    "base": _Variant("base"),
    "+SAN-SAW": _Variant("san-saw", san=True),
    "+CBAM": _Variant("cbam", san=True, cbam=True),
    "+RCS": _Variant("rcs", san=True, cbam=True, rare_classes=True),
    "+local contrast": _Variant("full", san=True, cbam=True, rare_classes=True, local_contrast=True),
}
FULL_NETWORK = _VARIANTS["+local contrast"].recipe_changes()
_PHOTOGRAPHS_SPLIT = [9, 1, 0]  # the data set's own held-out split takes the place of test images
# mIoU in points, by variant, from the paper's tables 1 and 3.
_PAPER_MIOUS = {
    "seen: RUGD": (73.19, 73.17, 76.19, 77.75),
    "unseen: DeepScene": (39.85, 54.88),
    "unseen: YCOR": (35.99, 56.06),
    "unseen: RELLIS-3D": (48.01, 61.07),
}
# The groups of bars are 1 apart.
_BAR_WIDTH = 0.15
_BAR_SPACING = 0.165
_FIRST_BAR_OFFSET = -0.33

# mIoU in points: by scenario, then by variant, and then by seed.
_MiouGrid = Mapping[str, Sequence[Sequence[float]]]


def run_ablation(study: Study, seeds: int, photographs: Path | None = None) -> int:
    """Train each variant from `seeds` seeds, score them and write the page. Return the command's exit code.

    They train on the `photographs`, or without any on the clear trail.
    """
    protocol = _from_photographs(study, photographs) if photographs else _from_trail(study)
    models = {
        variant.model_name(seed): {"seed": seed, **variant.recipe_changes(), **protocol.recipe_changes}
        for variant in _VARIANTS.values()
        for seed in range(seeds)
    }
    study.train(RECIPE, models)
    scored = study.score(list(models), protocol.scenarios)
    ours = {
        scenario["name"]: [
            [miou_points(scored.results, scenario["name"], variant.model_name(seed)) for seed in range(seeds)]
            for variant in _VARIANTS.values()
        ]
        for scenario in protocol.scenarios
    }
    paper = {name: [[value] for value in values] for name, values in _PAPER_MIOUS.items()}
    paragraphs = [
        f"mIoU in points: the mean over seeds ({seeds}), and in brackets the least and greatest. All trained on "
        f"{protocol.trained_on}, for {load_recipe(RECIPE, study.changes).recipe.steps:,} steps.{protocol.note}",
        _miou_table(ours),
        "The paper, which trained on RUGD from ImageNet weights:",
        _miou_table(paper),
    ]
    return study.publish("The ablation", scored, paragraphs, svg_of(partial(_plot, ours, paper), (12, 3.8)))


def _from_trail(study: Study) -> _Protocol:
    scenarios = [*rendered_scenarios(study.scenes), *study.real_scenarios(OFFROAD)]
    note = f" Other domains is the mean over the trail in {', '.join(UNSEEN_DOMAINS)}."
    return _Protocol({}, "the clear trail", scenarios, note)


def _from_photographs(study: Study, photographs: Path) -> _Protocol:
    """Return the paper's own protocol, in which the seen data is the held-out split of the photographs."""
    data = {"data": str(photographs.absolute())}
    training = load_scenario(data, Origin(), training=True)
    held_out = load_scenario(data, Origin())
    if training.subject == held_out.subject:
        raise Origin(key="--train").error(
            f"is {str(photographs)!r}, which holds no images out; give a data set with a train and a val split"
        )
    seen = {"name": f"seen: {held_out.name}", **data}
    scenarios = [seen, *study.real_scenarios(OFFROAD), orchard_scenario(study.scenes)]
    recipe = load_recipe(RECIPE, {"source": [data | {"split": _PHOTOGRAPHS_SPLIT}]}, study.changes).recipe
    return _Protocol({"source": list(recipe.source)}, escape(training.subject), scenarios)


def _miou_table(mious: _MiouGrid) -> str:
    rows = []
    for name, by_variant in mious.items():
        cells = [_mean_and_range(by_seed) for by_seed in by_variant]
        cells += [UNDEFINED] * (len(_VARIANTS) - len(cells))
        base, with_san_saw, *others = map(fmean, by_variant)
        gain_from_all = f"{others[-1] - base:+z.1f}" if others else UNDEFINED
        rows.append([name, *cells, f"{with_san_saw - base:+z.1f}", gain_from_all])
    return markdown_table(["data", *_VARIANTS, "gain from SAN-SAW", "gain from all"], rows)


def _mean_and_range(values: Sequence[float]) -> str:
    if len(values) == 1:
        return f"{values[0]:.1f}"
    return f"{fmean(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def _plot(ours: _MiouGrid, paper: _MiouGrid, figure: Figure) -> None:
    panels = figure.subplots(1, 2, sharey=True, width_ratios=(len(ours), len(paper)))
    for axes, title, mious in zip(panels, ("ours; a dot is a seed", "the paper"), (ours, paper), strict=True):
        for group, by_variant in enumerate(mious.values()):
            for variant, by_seed in enumerate(by_variant):
                x = group + _BAR_SPACING * variant + _FIRST_BAR_OFFSET
                axes.bar(x, fmean(by_seed), _BAR_WIDTH, color=COLOURS[variant])
                if len(by_seed) > 1:
                    axes.plot([x] * len(by_seed), by_seed, "k.", markersize=3)
        axes.set_xticks(range(len(mious)), [name.replace(" ", "\n") for name in mious], fontsize=8)
        axes.set(title=title, ylim=(0, 100))
        axes.grid(axis="y")
    panels[0].set_ylabel("mIoU, points")
    figure.legend(panels[0].patches[: len(_VARIANTS)], _VARIANTS, loc="outside upper center", ncols=5, frameon=False)
