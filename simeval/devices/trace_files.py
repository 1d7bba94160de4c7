"""Files of times: ours, `trtexec --exportTimes`, and tables of milliseconds."""

import csv
import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from simeval.devices.estimator.timing import STAGES
from simeval.devices.trace import WHOLE
from simeval.errors import InputError, Origin, suggest
from simeval.settings import Settings, read_text, validate

MAX_RUNS, MAX_MS, _MAX_BYTES = 100_000, 60_000, 50_000_000
Times = dict[str, list[float]]
# What a table's column may be called, once its case, punctuation and unit are gone.
_COLUMNS = {
    "preprocess": ("preprocess", "preprocessing", "pre"),
    "transfer": ("transfer", "copy"),
    "infer": ("infer", "inference", "compute", "model", "latency", "time", "duration", "elapsed", ""),
    "postprocess": ("postprocess", "postprocessing", "post"),
    WHOLE: ("total", "end to end", "e2e"),
}
_NOT_A_ROW = r"\s*(#(?!N/A|[A-Z/0]+[!?])|sep=.$)"  # a comment, but not a spreadsheet's #DIV/0!
_OTHER_UNITS = {"s", "sec", "secs", "second", "seconds", "us", "µs", "μs", "ns", "microseconds", "nanoseconds"}


class ProfileRun(Settings):
    size: tuple[int, int]
    stages_ms: dict[str, Annotated[list[float], Field(min_length=1, max_length=MAX_RUNS)]]
    details: dict[str, str] = Field(default_factory=dict)


class ProfileFile(Settings):
    """What `simeval profile` writes. `weights` is a hash that ties it to the model that was timed."""

    format: Literal[1] = 1
    model: str
    weights: str
    runs: tuple[ProfileRun, ...] = Field(min_length=1)


def read_trace_file(path: Path, column: str | None = None) -> ProfileFile | Times:
    """Only ours says what was timed. `column` picks one of a table's."""
    text = read_text(path, _MAX_BYTES)
    if path.suffix.lower() != ".json":
        return _checked(_from_table(text, path, column), path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid JSON: {error}") from None
    if isinstance(document, list):
        return _checked(_from_trtexec(document, path), path)
    ours = validate(ProfileFile, document, Origin(path))
    for run in ours.runs:
        _checked(run.stages_ms, path)
    return ours


def _from_trtexec(entries: list[Any], path: Path) -> Times:
    """From TensorRT 11.1 the copies are left out unless asked for, and are then estimated."""
    for index, entry in enumerate(entries):
        values = [entry.get("computeMs"), entry.get("h2dMs", 0), entry.get("d2hMs", 0)] if type(entry) is dict else []
        if not values or not all(type(value) in (int, float) for value in values):
            raise InputError(
                f"{path}: entry {index} lacks a number as computeMs; give the file of trtexec --exportTimes "
                "(not --exportProfile)"
            )
    copies = [entry.get("h2dMs", 0) + entry.get("d2hMs", 0) for entry in entries]
    return ({"transfer": copies} if any(copies) else {}) | {"infer": [entry["computeMs"] for entry in entries]}


def _from_table(text: str, path: Path, column: str | None) -> Times:
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;")]
    lines = [(number, line) for number, line in lines if not re.match(_NOT_A_ROW, line)]
    if not lines:
        return {}
    # Spreadsheets that write decimal commas separate their columns by semicolons or tabs.
    delimiter = next((mark for mark in ";\t" if mark in lines[0][1]), ",")
    try:
        rows = [(number, _cells(line, delimiter)) for number, line in lines]
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}); give a CSV of milliseconds") from None
    if _number(rows[0][1][0], delimiter) is None:
        header = rows.pop(0)[1]
    elif column or max(len(cells) for _, cells in rows) > 1:
        raise InputError(f"{path}: has no header; name its columns, or keep one, with a point as the decimal mark")
    else:
        header = ["ms"]
    places = _places(header, path, column)
    times: Times = {stage: [] for stage in places}
    for number, cells in rows:
        if len(cells) > len(header):
            raise InputError(
                f"{path}: line {number} has more cells than the header on line {lines[0][0]}; "
                "remove any title above the header, and use a point as the decimal mark"
            )
        for stage, place in places.items():
            cell = cells[place] if place < len(cells) else ""
            if (value := _number(cell, delimiter)) is None:
                raise InputError(f"{path}: line {number} has {cell[:30]!r} for a time; give milliseconds, as in 12.5")
            times[stage].append(value)
    return times


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line.rstrip(delimiter + " ")], delimiter=delimiter))]


def _number(cell: str, delimiter: str) -> float | None:
    """`1,250` in a table with commas could be either, so is no number."""
    if delimiter != "," or not re.fullmatch(r"\d{1,3},\d{3}", cell):
        cell = cell.replace(",", ".")
    try:
        return float(cell.removesuffix("ms"))
    except ValueError:
        return None


def _places(header: list[str], path: Path, column: str | None) -> dict[str, int]:
    """The column of each stage. Others, such as a frame's number, are not read."""
    if column is not None and column not in header:
        raise InputError(f"{path}: has no column {column!r}; {suggest(column, header)}")
    places: dict[str, int] = {}
    for place, title in enumerate(header):
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())
        name = " ".join(word for word in words if word not in {"ms", "milliseconds", *_OTHER_UNITS})
        name = re.sub(r"(?<=.) (time|latency)$", "", name).replace(" process", "process")
        stage = next((stage for stage, names in _COLUMNS.items() if words and name in names), None)
        if column is not None or len(header) == 1:
            stage = (stage or "infer") if column in (None, title) else None
        if stage and _OTHER_UNITS.intersection(words):
            raise InputError(f"{path}: its column {title!r} is not in milliseconds; convert it")
        if stage in places:
            both = f"{header[places[stage]]!r} and {title!r}"
            raise InputError(f'{path}: its columns {both} could each be the time; choose one with column = "NAME"')
        if stage:
            places[stage] = place
    if not places:
        raise InputError(f'{path}: has no column of times; choose one of {", ".join(header)} with column = "NAME"')
    return {WHOLE: places[WHOLE]} if WHOLE in places else places


def _checked(times: Times, path: Path) -> Times:
    runs = {len(each) for each in times.values()}
    if not any(runs):
        raise InputError(f"{path}: holds no times; give at least one")
    if len(runs) > 1 or not (times.keys() == {WHOLE} or {"infer"} <= times.keys() <= set(STAGES)):
        raise InputError(f"{path}: needs a time for infer, and for any other of {', '.join(STAGES)}, in every run")
    if max(runs) > MAX_RUNS:
        raise InputError(f"{path}: holds {max(runs):,} runs; keep at most {MAX_RUNS:,}")
    for stage, each in times.items():
        if wrong := [value for value in each if not 0 <= value <= MAX_MS]:
            raise InputError(f"{path}: has {wrong[0]:g} as a time for {stage}; give milliseconds, 0 to {MAX_MS:,}")
    return times
