"""Fit the built-in devices to the published latencies in FOLDER, and print their errors with families held out.

FOLDER holds latency.csv and latency-indicative.csv. The rules are in fit_devices.toml.
"""

import argparse
import csv
import json
import math
import re
import statistics
import tomllib
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnx.parser
from scipy import optimize, stats

from simeval.devices.estimator.fitting import NEW_PRECISION_GROWTH, FitSample, family_weights, fit_costs, range_of
from simeval.devices.estimator.profile import Fit, Processing, Profile, Rates
from simeval.devices.estimator.refitting import refit_network
from simeval.devices.estimator.timing import processing_ms
from simeval.devices.estimator.work import GraphWork, rates_from, rounded, unit_costs_ms
from simeval.devices.estimator.workload import Workload, demand_of
from simeval.devices.profiling import device_toml

Table = dict[str, Any]
PLAN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
# How far each constant may stray from its start, as a natural logarithm: a guess, or another precision's constant.
SPREAD = 0.7
PRECISION_SPREAD = 0.3
BAND_QUANTILE = 0.9  # of a band's upper end, so that it holds the middle 80%
RANK_MATCHING_ROUNDS = 5
LIMIT_MARGIN = 0.005  # how far inside the paper's ranges an estimate must lie, as a natural logarithm
CLASSIFIER_INPUT_BYTES = 3 * 224 * 224 * 4
# A small depthwise network has at most this much work, of which at least this fraction is depthwise.
SMALL_GMAC = 0.5
DEPTHWISE_SHARE = 0.03
PROCESSING_BAND = (0.4, 2.5)
# This graph has the input and the output of the paper's networks, which is all that the other stages depend on.
MINIMAL_GRAPH = """
<ir_version: 8, opset_import: ["": 17]>
minimal (float[1, 3, height, width] image) => (float[1, 2, height, width] scores)
<float[2, 3, 1, 1] kernel = {1, 0, 0, 0, 1, 0}> { scores = Conv(image, kernel) }
"""
MEMCPY_SOURCE = "memcpy rate: ThomasKaiser/sbc-bench Results.md"
TRANSFER_SOURCE = "transfer rate, on a Xavier NX: Deci-AI/super-gradients@e0ccacf documentation/source/model_zoo.md"
HEADING = "# Made by scripts/fit_devices.py. docs/estimates.md explains each key.\n"


@dataclass(frozen=True)
class Row:
    """A row is one published time of a network whose work is known."""

    name: str
    source: str
    sample: FitSample


@dataclass(frozen=True)
class Published:
    """This holds the rows of the two CSV files, and the work of each network from layer_statistics.json."""

    rows: list[Table]
    indicative: list[Table]
    works: dict[str, GraphWork]

    @classmethod
    def read(cls, folder: Path) -> "Published":
        """Read the CSV files in a folder."""
        rows = list(csv.DictReader((folder / "latency.csv").read_text().splitlines()))
        indicative = list(csv.DictReader((folder / "latency-indicative.csv").read_text().splitlines()))
        works = json.loads(Path(__file__).with_name("layer_statistics.json").read_text())
        return cls(rows, indicative, {case: GraphWork(**work) for case, work in works.items()})

    def matching(self, wanted: Table) -> list[Table]:
        """Return the rows of latency.csv that have all the wanted values."""
        return [row for row in self.rows if wanted.items() <= row.items()]

    def chosen(self, wanted: Table) -> list[Row]:
        """Return the matching rows that can be fitted to: their work is known, and their times leave out I/O."""
        chosen = []
        for row in self.matching(wanted):
            name = f"{row['model']} {row['width']}x{row['height']}"
            work = self.works.get(f"{row['runtime']} {name}")
            if work and "scope=with_io" not in row["source"]:
                sample = FitSample(work, row["precision"], float(row["latency_ms"]), family_of(row["model"]))
                chosen.append(Row(name, row["source"].split(";")[0], sample))
        return chosen


def family_of(model: str) -> str:
    """Return the first family whose pattern matches a network's name."""
    return next(name for name, pattern in PLAN["families"].items() if re.match(pattern, model.removeprefix("ncnn:")))


def start_costs(plan: Table) -> np.ndarray:
    """Return the unit costs that a device's fit starts from."""
    return unit_costs_ms(Rates(**dict(zip(Rates.model_fields, plan["start"], strict=True))))


def fit_precisions(plan: Table, rows: list[Row]) -> dict[str, np.ndarray]:
    """Return the unit costs of each of a device's precisions.

    Sources differ more than precisions do, so a second precision is fitted to its ratio to the default one.
    """
    default = {(row.name, row.source): row.sample for row in rows if row.sample.precision == plan["precision"]}
    costs = {plan["precision"]: fit_costs(start_costs(plan), list(default.values()), SPREAD)}
    is_arithmetic = np.array([name.endswith(("gmac_s", "gop_s")) for name in Rates.model_fields])
    for precision, speed in plan.get("speeds", {}).items():
        samples = []
        for row in rows:
            if row.sample.precision == precision:
                twin_error = default[row.name, row.source].log_error(costs[plan["precision"]])
                samples.append(replace(row.sample, infer_ms=row.sample.infer_ms / math.exp(twin_error)))
        start = costs[plan["precision"]] / np.where(is_arithmetic, speed, 1)
        costs[precision] = fit_costs(start, samples, PRECISION_SPREAD, free=is_arithmetic)
    return costs


def held_out_errors(plan: Table, rows: list[Row]) -> np.ndarray:
    """Return each row's log(published / estimate), from a fit to the other families."""
    costs = {
        family: fit_precisions(plan, [row for row in rows if row.sample.family != family])
        for family in {row.sample.family for row in rows}
    }
    return np.array([row.sample.log_error(costs[row.sample.family][row.sample.precision]) for row in rows])


def band_of(errors: np.ndarray, samples: list[FitSample], families: int) -> tuple[float, float]:
    """Return the middle 80% of Student's t distribution at the errors' root mean square, a family counting once."""
    root_mean_square = math.sqrt(np.average(errors**2, weights=family_weights(samples)))
    factor = math.exp(stats.t.ppf(BAND_QUANTILE, families) * root_mean_square)
    return round(1 / factor, 2), round(factor, 2)


def relative_errors(log_errors: np.ndarray) -> np.ndarray:
    """Return |estimate / published - 1| for each log(published / estimate)."""
    return np.abs(np.exp(-log_errors) - 1)


def fit_device(plan: Table, published: Published) -> tuple[Profile, Table]:
    """Fit a device to its rows of latency.csv, and return its profile and the metrics of its validation."""
    rows = published.chosen(plan["rows"])
    errors = held_out_errors(plan, rows)
    fits = fits_with_bands(plan, rows, errors)
    profile = profile_of(plan, fits, [row.sample for row in rows], sorted({row.source for row in rows}), published)
    metrics = {"rows": len(rows), "rows left out": len(published.matching(plan["rows"])) - len(rows)}
    metrics |= held_out_metrics(plan, rows, errors, fits)
    if any(is_small_depthwise(row.sample.work) for row in rows):
        metrics["small depthwise networks"] = small_depthwise_metrics(plan, rows, errors)
    for sister in plan.get("sisters", ()):
        others = published.chosen(plan["rows"] | {"device": sister, "precision": plan["precision"]})
        metrics[f"refit to {sister} from one row"] = refit_metrics(profile, [row.sample for row in others])
    return profile, metrics


def fits_with_bands(plan: Table, rows: list[Row], errors: np.ndarray) -> dict[str, Fit]:
    """Return each precision's constants, with a band from its rows' held-out `errors`."""
    samples = [row.sample for row in rows]
    family_count = len({sample.family for sample in samples})
    fits: dict[str, Fit] = {}
    for precision, costs in fit_precisions(plan, rows).items():
        indices = [index for index, sample in enumerate(samples) if sample.precision == precision]
        band = band_of(errors[indices], [samples[index] for index in indices], family_count)
        band = min(band, tuple(plan.get("least_band", band)))
        if fits:  # a second precision has the errors of the first, and more
            low, high = fits[plan["precision"]].band
            widened = (round(low / NEW_PRECISION_GROWTH, 2), round(high * NEW_PRECISION_GROWTH, 2))
            band = min(band, widened)  # the wider band has the lower first factor
        fits[precision] = Fit(rows=len(indices), band=band, rates=rates_from(costs))
    return fits


def held_out_metrics(plan: Table, rows: list[Row], errors: np.ndarray, fits: dict[str, Fit]) -> Table:
    """Summarise the held-out `errors`: their medians, and the fraction that lie in their bands."""
    samples = [row.sample for row in rows]
    relative = relative_errors(errors)
    families = sorted({str(sample.family) for sample in samples})
    by_family = {family: np.median(relative[[each.family == family for each in samples]]) for family in families}
    bands = [fits[sample.precision].band for sample in samples]
    in_band = [low <= math.exp(error) <= high for error, (low, high) in zip(errors, bands, strict=True)]
    merged = [replace(row, sample=replace(row.sample, family="yolo")) if "yolo" in row.name else row for row in rows]
    metrics = {
        "median error": np.median(relative),
        "median of families": np.median(list(by_family.values())),
        "in band": np.average(in_band, weights=family_weights(samples)),
        "families": by_family,
    }
    if any(row.sample.family != "yolo" for row in merged):
        metrics["median error, all YOLOs as one family"] = np.median(relative_errors(held_out_errors(plan, merged)))
    return metrics


def is_small_depthwise(work: GraphWork) -> bool:
    """Say whether a network is of MobileNet's kind and size, or smaller."""
    measures = work.measures()
    return measures["gmac"] <= SMALL_GMAC and measures["depthwise_share"] >= DEPTHWISE_SHARE


def small_depthwise_metrics(plan: Table, rows: list[Row], errors: np.ndarray) -> Table:
    """Score the small depthwise networks: by their families' held-out `errors`, and from a fit to none of them.

    The second is an extrapolation, as an estimate outside the fitted range is.
    """
    is_small = [is_small_depthwise(row.sample.work) for row in rows]
    costs = fit_precisions(plan, [row for row in rows if not is_small_depthwise(row.sample.work)])
    samples = [row.sample for row in compress(rows, is_small)]
    unseen = np.array([sample.log_error(costs[sample.precision]) for sample in samples])
    return {
        "rows": len(samples),
        "median error": np.median(relative_errors(errors[is_small])),
        "median error, all held out": np.median(relative_errors(unseen)),
        "published / estimate, all held out": f"{math.exp(unseen.min()):.2f} to {math.exp(unseen.max()):.2f}",
    }


def refit_metrics(profile: Profile, samples: list[FitSample]) -> Table:
    """Validate refitting: each sample in turn stands for a user's one trace, and the other families are estimated."""
    ratios = []
    in_band = []
    for known in samples:
        fit = refit_network(profile, [known]).fit(known.precision)
        costs = unit_costs_ms(fit.rates)
        found = [math.exp(each.log_error(costs)) for each in samples if each.family != known.family]
        ratios += found
        in_band += [fit.band[0] <= ratio <= fit.band[1] for ratio in found]
    errors = np.abs(1 / np.array(ratios) - 1)
    return {"rows": len(samples), "median error": np.median(errors), "in band": np.mean(in_band)}


@dataclass(frozen=True)
class PaperGroup:
    """A paper group holds the minimal networks of one stride at one size, and their plotted times in rising order."""

    size: tuple[int, int]
    works: list[GraphWork]
    times_ms: list[float]
    source: str


def paper_groups(published: Published) -> list[PaperGroup]:
    """Return the groups of the paper's plot."""
    groups = []
    for stride in ("S2", "S1"):
        for width, height in ((640, 480), (320, 256)):
            points = [row for row in published.indicative if stride in row["model"] and row["width"] == str(width)]
            works = [work for case, work in published.works.items() if case.endswith(f"{stride} {width}x{height}")]
            times_ms = sorted(float(row["latency_ms"]) for row in points)
            groups.append(PaperGroup((width, height), works, times_ms, points[0]["source"].split(";")[0]))
    return groups


def matched_by_rank(groups: list[PaperGroup], costs: np.ndarray) -> list[FitSample]:
    """Pair each group's times with its networks, in the order of their estimates under these costs."""
    samples = []
    for group in groups:
        fastest_first = sorted(group.works, key=lambda work: work.amounts("fp32") @ costs)
        for work, time_ms in zip(fastest_first, group.times_ms, strict=True):
            samples.append(FitSample(work, "fp32", time_ms, family=id(work)))
    return samples


def paper_limits_ms(groups: list[PaperGroup], runtime: str, processing: Processing) -> list[tuple[float, float]]:
    """Return each network's least and greatest time that keep it in range, with or without the other stages."""
    with TemporaryDirectory() as folder:
        graph = Path(folder, "minimal.onnx")
        onnx.save(onnx.parser.parse_model(MINIMAL_GRAPH), graph)
        demands = [demand_of(Workload(graph, None, group.size), runtime) for group in groups]
    limits_ms = []
    for group, demand in zip(groups, demands, strict=True):
        other_stages_ms = sum(processing_ms(processing, demand).values())
        limits_ms += [(group.times_ms[0], group.times_ms[-1] - other_stages_ms) for _ in group.works]
    return limits_ms


def fit_paper_device(plan: Table, published: Published) -> tuple[Profile, Table]:
    """Fit a device to the times in the paper's plot, and return its profile and the metrics of the fit.

    The plot does not say which network is which, so they are matched by rank, within each stride and size. Nor does it
    say whether its times include the stages around the network, so the estimates must be in range both ways.
    """
    groups = paper_groups(published)
    costs = start_costs(plan)
    for _ in range(RANK_MATCHING_ROUNDS):
        samples = matched_by_rank(groups, costs)
        costs = fit_costs(start_costs(plan), samples, SPREAD)
    limits_ms = paper_limits_ms(groups, plan["runtime"], processing_of(plan, published))
    costs = nearest_within(limits_ms, costs, [work for group in groups for work in group.works])
    errors = np.array([sample.log_error(costs) for sample in samples])
    ranges = {}
    for group in groups:
        estimates_ms = [work.amounts("fp32") @ costs for work in group.works]
        plotted = f"{group.times_ms[0]:g} to {group.times_ms[-1]:g}"
        ranges[plotted] = f"{min(estimates_ms):.1f} to {max(estimates_ms):.1f}"
    metrics = {
        "rows": len(samples),
        "median error, on the fitted rows": np.median(relative_errors(errors)),
        "ranges, ms": ranges,
    }
    fits = {"fp32": Fit(rows=len(samples), band=plan["band"], rates=rates_from(costs))}
    return profile_of(plan, fits, samples, [groups[-1].source], published), metrics


def nearest_within(limits_ms: list[tuple[float, float]], costs: np.ndarray, works: list[GraphWork]) -> np.ndarray:
    """Return the costs after the least change that puts each network just inside its limits."""
    amounts = np.array([work.amounts("fp32") for work in works])
    least, most = np.log(limits_ms).T
    inside = optimize.NonlinearConstraint(
        lambda shifts: np.log(amounts @ (costs * np.exp(shifts))), least + LIMIT_MARGIN, most - LIMIT_MARGIN
    )
    found = optimize.minimize(lambda shifts: shifts @ shifts, np.zeros(len(costs)), method="SLSQP", constraints=inside)
    if not found.success:
        raise SystemExit(f"no constants put the minimal networks within the paper's ranges: {found.message}")
    return costs * np.exp(found.x)


def transfer_gb_s(published: Published) -> float:
    """Return the transfer rate, from classifiers timed both with and without I/O. Their outputs are negligible."""
    rates = []
    for row in published.rows:
        with_io = re.search(r"with_io_ms=([\d.]+)", row["source"])
        if with_io and row["width"] == "224":
            rates.append(CLASSIFIER_INPUT_BYTES / (float(with_io[1]) - float(row["latency_ms"])) / 1e6)
    return rounded(statistics.median(rates))


def processing_of(plan: Table, published: Published) -> Processing:
    """Return the rates of the stages around the network, from the board's memcpy rate.

    A copy reads and writes each byte, so vector code moves twice the memcpy rate. Table look-ups get half that.
    """
    return Processing(
        preprocess_gb_s=plan["memcpy_gb_s"],
        postprocess_gb_s=2 * plan["memcpy_gb_s"],
        lookup_gb_s=plan["memcpy_gb_s"],
        transfer_gb_s=transfer_gb_s(published) if plan["runtime"] == "tensorrt" else None,
        band=PROCESSING_BAND,
    )


def profile_of(plan: Table, fits: Table, samples: list[FitSample], sources: list[str], published: Published) -> Profile:
    """Assemble a device's profile from its fits, and credit the sources of its times and rates."""
    borrowed = f", of the {plan['memcpy_of']}" if "memcpy_of" in plan else ""
    sources = [*sources, MEMCPY_SOURCE + borrowed]
    if plan["runtime"] == "tensorrt":
        sources.append(TRANSFER_SOURCE)
    return Profile(
        runtime=plan["runtime"],
        precision=plan["precision"],
        sources=tuple(sources),
        processing=processing_of(plan, published),
        range=range_of(sample.work for sample in samples),
        fits=fits,
    )


def fit_all(folder: Path) -> dict[str, tuple[Profile, Table]]:
    """Return each built-in device's profile and metrics, by name."""
    published = Published.read(folder)
    return {
        name: fit_device(plan, published) if "rows" in plan else fit_paper_device(plan, published)
        for name, plan in PLAN["devices"].items()
    }


def format_metric(value: Any) -> str:
    """Return a metric, or a dict of them, as text. A float is a fraction, and is shown as a percentage."""
    if isinstance(value, dict):
        return ", ".join(f"{name}: {format_metric(item)}" for name, item in value.items())
    return f"{value:.1%}" if isinstance(value, float) else str(value)


def write_device(name: str, profile: Profile, folder: Path) -> None:
    """Write a built-in device's file."""
    keys = {key: value for key, value in PLAN["devices"][name].items() if key in ("description", "beside")}
    (folder / f"{name}.toml").write_text(HEADING + device_toml({**keys, "estimate": profile.model_dump()}))


def main() -> None:
    """Fit every device, print its metrics, and write its file if there is an --out."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, help="the folder to write the device files to, such as devices")
    arguments = parser.parse_args()
    for name, (profile, metrics) in fit_all(arguments.folder).items():
        print(name)
        for label, value in metrics.items():
            print(f"  {label}: {format_metric(value)}")
        print("  bands:", format_metric({precision: fit.band for precision, fit in profile.fits.items()}))
        if arguments.out:
            write_device(name, profile, arguments.out)


if __name__ == "__main__":
    main()
