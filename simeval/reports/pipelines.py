"""A run for other programs: CSV, a Markdown summary and JUnit XML. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

from simeval.reports.figures import UNDEFINED, figure, milliseconds, percent
from simeval.reports.results import Result
from simeval.reports.verdict import Run

_MOST_SUMMARY_ROWS = 200  # a comment on a pull request holds 65,536 characters
_UNTABLED = ("details", "band", "by_distance", "by_hidden_share", "latency_beside")


def results_csv(results: Sequence[Result]) -> bytes:
    """A row for each result, with dots in the names of nested figures. Its first mark tells Excel that it is UTF-8."""
    rows = [dict(_flat("", asdict(result))) for result in results]
    names = list(dict.fromkeys(name for row in rows for name in row))
    names = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
    file = io.StringIO()
    csv.writer(file).writerows([names, *([_as_text(row.get(name)) for name in names] for row in rows)])
    return file.getvalue().encode("utf-8-sig")


def _flat(prefix: str, table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, tuple):
            value = dict(zip(("low", "high"), value, strict=True))
        if key not in _UNTABLED:
            yield from _flat(f"{prefix}{key}.", value) if isinstance(value, dict) else [(f"{prefix}{key}", value)]


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts as a formula does."""
    value = ", ".join(value) if isinstance(value, list) else value
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value


def summary_markdown(run: Run) -> str:
    lines = [f"# {_escaped(run.name)}", "", f"**{run.verdict}**", ""]
    lines += [
        f"- {'Holds' if each.holds else '**Fails**'}: {_escaped(f'{each.gate}; {each.detail}')}" for each in run.gates
    ]
    lines += [f"- **Could not run**: {_escaped(str(fault))}" for fault in run.faults[:_MOST_SUMMARY_ROWS]]
    lines += ["", *(f"{number}. {_escaped(text)}" for number, text in enumerate(run.findings, 1)), ""]
    columns = ["scenario", "domain", "model", "device", "score (95% interval)", "drop", "p50, ms", "deadline"]
    rows = [
        columns,
        ["---"] * len(columns),
        *(map(_escaped, _cells(each)) for each in run.results[:_MOST_SUMMARY_ROWS]),
    ]
    lines += [f"| {' | '.join(row)} |" for row in rows]
    if (more := len(run.results) - _MOST_SUMMARY_ROWS) > 0:
        lines += ["", f"results.csv has {more:,} more."]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)) + "\n"


def _cells(result: Result) -> list[str]:
    name, key, value = (
        ("mIoU", "miou", result.miou) if result.ball_iou is None else ("ball IoU", "ball_iou", result.ball_iou)
    )
    spell, interval = figure, result.intervals.get(key)
    if driven := result.navigation:
        name, value, spell, interval = "success", driven.success_rate, percent, driven.intervals["success_rate"]
    elif result.stability:
        name, value = "stability", result.stability.miou
    score = f"{name} {spell(value)}" + (f" ({' to '.join(map(spell, interval))})" if interval else "")
    latency, drop = result.latency, figure(result.drop.value if result.drop else None)
    times = (
        [f"{milliseconds(latency.p50_ms)}, {latency.source}", latency.verdict or UNDEFINED]
        if latency
        else [UNDEFINED] * 2
    )
    return [result.scenario, result.domain, result.model, result.device, score, drop, *times]


def _escaped(text: str) -> str:
    """Character references show as plain text, where a backslash would not stop a link or a mention."""
    return re.sub(
        r"[\\`*\[\]<>|&~#@$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.",
        lambda mark: f"&#{ord(mark[0])};",
        " ".join(text.split()),
    )


def junit_xml(run: Run) -> bytes:
    """A test for each gate, and one for whether every episode ran."""
    counts = {
        "tests": len(run.gates) + 1,
        "failures": sum(not gate.holds for gate in run.gates),
        "errors": int(bool(run.faults)),
    }
    root, name = ElementTree.Element("testsuites"), _legal(run.name)
    suite = ElementTree.SubElement(root, "testsuite", {key: str(count) for key, count in counts.items()}, name=name)
    ran = ElementTree.SubElement(suite, "testcase", classname=name, name="every episode ran")
    if run.faults:
        ElementTree.SubElement(ran, "error", message=run.verdict).text = _legal("\n".join(map(str, run.faults)))
    for gate in run.gates:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=_legal(gate.gate))
        if not gate.holds:
            ElementTree.SubElement(case, "failure", message=_legal(gate.detail))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _legal(text: str) -> str:
    """XML has no way to write most control characters, which a runtime's error may hold."""
    return "".join(mark if mark.isprintable() or mark == "\n" else " " for mark in text)
