"""The conditions that broke a gate, as a suite to run again and as domain files to train on."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import tomli_w

from simeval.errors import InputError
from simeval.folders import write_atomically
from simeval.gates import Gate
from simeval.search.findings import Envelope
from simeval.search.planning import Plan, Subject
from simeval.search.site import Site, Table
from simeval.search.steps import Point
from simeval.seeding import digest


def remove_suite(path: Path) -> None:
    """One that the user has edited is theirs."""
    if path.exists():
        text = path.read_text("utf-8", errors="replace")
        if text != _sealed(text.partition("\n")[2]):
            raise InputError(f"{path}: has been edited, and is left as it is; move it, or give another --out")
        path.unlink()


def save_suite(path: Path, plan: Plan, envelopes: Mapping[Subject, Envelope]) -> bool:
    """Whether there was anything to save. Each device or robot that was changed has a scenario of its own."""
    looks: dict[tuple[Site, Point], dict[Point, None]] = defaultdict(dict)
    broken: dict[tuple[Site, Point], dict[Subject, None]] = defaultdict(dict)
    for subject, envelope in envelopes.items():
        for look, rig in map(subject.site.parts, _breaking(envelope)):
            looks[subject.site, rig][look] = broken[subject.site, rig][subject] = None
    scenarios: dict[str, Table] = {}
    judged: dict[tuple[Gate, str, str], list[str]] = defaultdict(list)
    for (site, rig), subjects in broken.items():
        table = site.scenario_table(
            rig, site.with_first(looks[site, rig]), dict.fromkeys(each.device for each in subjects)
        )
        name = _unused(table["name"], scenarios)
        scenarios[name] = table | {"name": name, "domains": _save_domains(path.parent, site, table["domains"])}
        for subject in subjects:
            for gate in subject.gates:
                judged[gate, subject.model.name, site.device_name(subject.device, rig)].append(name)
    gates = [
        gate.model_dump(by_alias=True, exclude_defaults=True, exclude={"domain"})
        | {"scenario": names, "model": model, "device": device}
        for (gate, model, device), names in judged.items()
    ]
    entries = [plan.entries[name] for name in dict.fromkeys(model for _, model, _ in judged)]
    document = {
        "description": f"Conditions under which a gate of {plan.suite.name} fails, as a search found them.",
        # A model that was passed as a Python object has no file to be named by.
        "models": [each for each in entries if not (isinstance(each, dict) and "object" in each)],
        "seed": plan.suite.seed,
        "scenario": list(scenarios.values()),
        "gate": gates,
    }
    if scenarios:
        write_atomically(path, _sealed(tomli_w.dumps(document)))
    return bool(scenarios)


def _breaking(envelope: Envelope) -> Iterator[Point]:
    """Where fresh scenes failed only further on, that point is saved too."""
    if envelope.failing:
        yield ()
    for limit in envelope.limits:
        values = (limit.fails_at, limit.fresh_fails_at, *(each.value for each in limit.probes if each.holds is False))
        found = [value for value in values if value is not None]
        yield from (((limit.factor, value),) for value in found[: 1 + (limit.fresh_fails_at is not None)])
    for each in envelope.combinations:
        yield from (tuple(values.items()) for values in (each.values, each.fresh_fails_at) if values)


def _save_domains(folder: Path, site: Site, tables: list[Table]) -> list[str]:
    """A file's name has a hash of its content, so one that a recipe names never changes."""
    files: dict[str, str] = {}
    for table in tables:
        text = tomli_w.dumps(table | {"name": (name := _unused(table["name"], files))})
        stem = re.sub(r"[^\w.]+", "-", f"{site.scenario.name} {name}", flags=re.ASCII).strip("-.")[:100]
        files[name] = f"domains/{stem}-{digest(text)[:6]}.toml"
        if not (folder / files[name]).exists():
            write_atomically(folder / files[name], text)
    return list(files.values())


def _unused(name: str, taken: Mapping[str, object]) -> str:
    return f"{name[:90]} ({len(taken) + 1})" if name in taken else name


def _sealed(text: str) -> str:
    return f"# Written by `simeval search`, which replaces it unless it has been edited ({digest(text)}).\n{text}"
