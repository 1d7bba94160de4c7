"""This module does what all studies share: it trains variants of a recipe, scores them, and writes a page."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from simeval.core.folders import require_empty, write_atomically
from simeval.core.frame_store import frame_store
from simeval.core.label_set import lineage
from simeval.core.progress import plain_console, progress_bar
from simeval.devices.host import describe_host
from simeval.errors import Origin
from simeval.evaluation.results.run import Run
from simeval.evaluation.runner.entry import run
from simeval.evaluation.runner.workers import Workers
from simeval.evaluation.suites.loading import load_scenario
from simeval.tools.training.frame_cache import filled_cache
from simeval.tools.training.job import TrainingJob, plan_job
from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.summary import TrainingSummary, read_summary, require_writable, unlabelled_warning
from simeval.tools.training.unlabelled import require_known_classes, unlabelled_classes

TomlTable = dict[str, Any]

_INCOMPLETE = "**Some episodes could not run, so these results are incomplete. See `run/report.html`.**"


@dataclass(frozen=True)
class Study:
    """A study trains many variants of a recipe side by side, and scores them as one suite, in the folder `out`.

    `changes` apply to the recipe of every variant. `data` holds folders of photographs to score on.
    """

    name: str
    out: Path
    command: str
    changes: TomlTable
    data: Sequence[Path]
    scenes: int
    workers: int | None
    device: str
    replace: bool

    @property
    def page(self) -> Path:
        """This is the Markdown file that holds the study's results."""
        return self.out / f"{self.name}.md"

    def real_scenarios(self, needed: Sequence[str]) -> list[TomlTable]:
        """Return a scenario's table for each folder of `data`.

        Each must have one of the `needed` classes, or a part of one, and a name of its own. Parts, such as `trunk` and
        `canopy`, are scored as their whole. Call this before any training.
        """
        where = Origin(key="--data")
        tables: dict[str, TomlTable] = {}
        for folder in self.data:
            scenario = load_scenario({"data": str(folder)}, Origin())
            merge = _parts_of(needed, scenario.classes)
            if not merge and not set(needed) & set(scenario.classes):
                raise where.error(f"is {str(folder)!r}, which has no {' or '.join(needed)}; give other photographs")
            if scenario.name in tables:
                raise where.error(f"gives two data sets called {scenario.name!r}; leave one out, or rename its folder")
            tables[scenario.name] = {"name": f"real: {scenario.name}", "data": str(folder.absolute())}
            if merge:
                tables[scenario.name]["merge"] = merge
        return list(tables.values())

    def claim_folder(self) -> None:
        """Mark `out` as this study's, and refuse it if it holds other work."""
        marker = self.out / f".{self.name}-study"
        if not marker.exists():
            require_empty(self.out)
            write_atomically(marker, "")

    def train(self, recipe: str, variants: Mapping[str, TomlTable]) -> dict[str, TrainingSummary]:
        """Train each variant that is not yet finished, on one core each, and return the summaries of all.

        A variant is a change to the recipe, and becomes the model `models/NAME`. Where it and the user's changes both
        give the steps or the optimiser, the user's hold.
        """
        schedule: TomlTable = {key: self.changes[key] for key in ("steps", "optimiser") if key in self.changes}
        jobs = {
            name: plan_job(load_recipe(recipe, self.changes, variant, schedule), self.device, threads=1)
            for name, variant in variants.items()
        }
        for job in jobs.values():
            require_known_classes(job)
        self.claim_folder()
        summaries = self._finished(jobs)
        waiting = {name: job for name, job in jobs.items() if name not in summaries}
        if waiting:
            summaries |= self._train_in_parallel(waiting, len(jobs))
        return {name: summaries[name] for name in jobs}

    def score(self, names: Sequence[str], scenarios: list[TomlTable], others: Sequence[str] = ()) -> Run:
        """Write a suite of these variants, other models and scenarios, and run it."""
        suite = self.out / f"{self.name}.toml"
        models = [*(f"models/{name}" for name in names), *others]
        write_atomically(suite, tomlkit.dumps({"models": models, "scenario": scenarios}))
        return run(suite, workers=self.workers, out=self.out / "run")

    def publish(self, title: str, scored: Run, paragraphs: Sequence[str], svg: bytes) -> int:
        """Write the study's page and its plot, and return the command's exit code."""
        page = [f"# {title}", f"    {self.command}", f"Measured on: {describe_host()['processor']}."]
        if scored.faults:
            page.append(_INCOMPLETE)
        page += [*paragraphs, f"![{title}]({self.name}.svg)"]
        write_atomically(self.page.with_suffix(".svg"), svg)
        write_atomically(self.page, "\n\n".join(page) + "\n")
        return scored.exit_code

    def _model_folder(self, name: str) -> Path:
        return self.out / "models" / name

    def _finished(self, jobs: Mapping[str, TrainingJob]) -> dict[str, TrainingSummary]:
        """Return the summaries of the jobs whose models are whole, and refuse a folder that holds other work."""
        summaries = {}
        for name, job in jobs.items():
            folder = self._model_folder(name)
            require_writable(folder, job.key, self.replace)
            summary = read_summary(folder)
            if summary and summary.key == job.key and (folder / "model.toml").exists():
                summaries[name] = summary
        return summaries

    def _train_in_parallel(self, jobs: Mapping[str, TrainingJob], variant_count: int) -> dict[str, TrainingSummary]:
        console = plain_console(stderr=True)
        trainings = {
            partial(_train_quietly, job, self._model_folder(name), self.command, self.replace): name
            for name, job in jobs.items()
        }
        summaries = {}
        sources = [source for job in jobs.values() for source in job.sources]
        with Workers(self.workers) as workers, filled_cache(sources, frame_store(), workers, console):
            for unlabelled in dict.fromkeys(tuple(unlabelled_classes(job)) for job in jobs.values()):
                if unlabelled:
                    console.print(unlabelled_warning(unlabelled), markup=False, soft_wrap=True)
            console.print(f"Training {len(jobs)} of {variant_count} networks, {workers.count} at a time.")
            with progress_bar(console, "Training", len(trainings), "networks") as advance:
                for training, future in workers.run(deque(trainings)):
                    summaries[trainings[training]] = future.result()
                    advance(1)
        return summaries


def _parts_of(wholes: Sequence[str], classes: Sequence[str]) -> dict[str, list[str]]:
    """Return, for each of `wholes` that has any, the classes that are parts of it."""
    parts = {whole: [name for name in classes if name not in wholes and whole in lineage(name)] for whole in wholes}
    return {whole: names for whole, names in parts.items() if names}


def _train_quietly(job: TrainingJob, out: Path, command: str, replace: bool) -> TrainingSummary:
    from simeval.tools.training.train import train

    return train(job, out, command, plain_console(quiet=True), replace=replace)
