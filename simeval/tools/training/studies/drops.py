"""This study asks whether a model's drop in a rendered domain is its drop in the real one.

Its models are trained only on photographs that were taken in good conditions.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from simeval.core import catalog
from simeval.core.folders import write_atomically
from simeval.errors import Origin
from simeval.evaluation.records.manifest import DropCheck
from simeval.evaluation.results.result import Result
from simeval.evaluation.suites.drop_checks import CHECKS_FILE
from simeval.evaluation.suites.loading import load_scenario
from simeval.sim.render_config import RenderConfig
from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.studies import drops_page
from simeval.tools.training.studies.agreement import Pair, bias, mean_error, rank_correlation
from simeval.tools.training.studies.pools import BALL_POOL, OFFROAD_POOL, Pool
from simeval.tools.training.studies.study import Study, TomlTable

CAMERA_FAULTS = ("defocus", "dirty-lens", "jpeg", "motion-blur", "overexposed")
_RENDERED = "rendered"
_FRAMES = {"frames": 3, "every_s": 8}  # which between them span the pitch's script, and much of a trail


def run_drops(study: Study, photographs: Path, real: Sequence[str], world: str | None, trained: Path | None) -> int:
    """Train the pool, score it in the world and on photographs, and write the page. Return the command's exit code.

    Each of `real` is DOMAIN=FOLDER. `trained` is the folder of an earlier study, whose models are used instead.
    """
    has_ball = "ball" in load_scenario({"data": str(photographs)}, Origin(), training=True).classes
    pool = BALL_POOL if has_ball else OFFROAD_POOL
    shifted = [_domain_and_folder(text) for text in real]
    folders = [*study.data, *(folder for _, folder in shifted)]
    _require_unseen(folders, photographs)
    classes = load_recipe(pool.recipe, study.changes).recipe.network.classes
    reference, *others = replace(study, data=folders).real_scenarios(classes)
    reference["domains"] = ["clear", *CAMERA_FAULTS]
    rendered: TomlTable = {
        "name": _RENDERED,
        "world": _portable("world", world or ("pitch" if has_ball else "trail")),
        "domains": list(dict.fromkeys([*reference["domains"], *(domain for domain, _ in shifted)])),
        # Blur and JPEG's blocks are measured in pixels, so the frames have as many as the photographs.
        "camera": {"size": list(load_scenario(reference, Origin()).sizes[0])},
        "scenes": study.scenes,
        **_FRAMES,
    }
    configs = dict(zip(rendered["domains"], load_scenario(rendered, Origin()).source.render_configs, strict=True))

    models = _trained_models(study, pool, trained) if trained else _train(study, pool, photographs)
    scored = study.score([], [rendered, reference, *others], models)
    if scored.faults:
        return study.publish("Rendered drops against real ones", scored, [], drops_page.plot({}))
    scores = _Scores(scored.results, pool, reference["name"])
    by_set = {fault: scores.drops(fault, reference["name"], fault) for fault in CAMERA_FAULTS}
    for (domain, _), table in zip(shifted, others, strict=True):
        name = configs[domain].name
        by_set[f"{name}, {table['name']}"] = scores.drops(name, table["name"])
    by_domain = _by_domain(by_set)
    write_atomically(study.out / "checks.json", _checks(by_domain, list(configs.values())))
    paragraphs = drops_page.drop_paragraphs(by_domain, by_set)
    paragraphs += drops_page.clear_paragraphs(scores.in_clear(has_ball))
    return study.publish("Rendered drops against real ones", scored, paragraphs, drops_page.plot(by_domain))


class _Scores:
    """These are a run's results, paired between the world and photographs. `reference` names the unshifted ones."""

    def __init__(self, results: Sequence[Result], pool: Pool, reference: str) -> None:
        self._families = {name: member.family for name, member in pool.members.items()}
        self._reference = reference
        self._results: dict[tuple[str, str | None, str], Result] = {}
        for result in results:
            self._results[result.scenario, result.domain, result.model] = result
            self._results.setdefault((result.scenario, None, result.model), result)  # the scenario's first domain

    def drops(self, domain: str, scenario: str, fault: str | None = None) -> list[Pair]:
        """Return each model's drop in the world's domain, and its drop on a scenario's photographs under a fault."""
        pairs = []
        for model, family in self._families.items():
            rendered = self._headline(_RENDERED, None, model) - self._headline(_RENDERED, domain, model)
            real = self._headline(self._reference, None, model) - self._headline(scenario, fault, model)
            pairs.append(Pair(model, family, domain, rendered, real))
        return pairs

    def in_clear(self, has_ball: bool) -> dict[str, list[Pair]]:
        """Return each model's scores in good conditions, by the metric's title."""
        pairs = defaultdict(list)
        for model, family in self._families.items():
            rendered, real = (self._results[scenario, None, model] for scenario in (_RENDERED, self._reference))
            pairs[real.headline_title].append(
                Pair(model, family, "clear", rendered.headline_value or 0, real.headline_value or 0)
            )
            if has_ball and rendered.ball and real.ball:
                pairs["false balls"].append(
                    Pair(model, family, "clear", rendered.ball.false_rate, real.ball.false_rate)
                )
        return pairs

    def _headline(self, scenario: str, domain: str | None, model: str) -> float:
        return self._results[scenario, domain, model].headline_value or 0


def _domain_and_folder(text: str) -> tuple[str, Path]:
    domain, _, folder = text.partition("=")
    if not domain or not folder:
        raise Origin(key="--real").error(f"is {text!r}; give DOMAIN=DIR, as in winter=photographs/february")
    if domain in ("clear", *CAMERA_FAULTS):
        raise Origin(key="--real").error(f"names {domain}, which is scored on --data; give another domain")
    return _portable("domain", domain), catalog.expanded(folder)


def _portable(kind: catalog.BuiltInKind, name: str) -> str:
    """Return a built-in's name, or else its file's whole path, which a suite in any folder can give."""
    return name if name in catalog.built_in(kind) else str(catalog.locate(kind, name, Origin(key=kind)).absolute())


def _require_unseen(folders: Sequence[Path], photographs: Path) -> None:
    for folder in folders:
        if folder.resolve() == photographs.resolve():
            raise Origin(key="--data").error(f"is {str(folder)!r}, which the models train on; give other photographs")


def _train(study: Study, pool: Pool, photographs: Path) -> list[str]:
    source = {"source": [load_recipe(pool.recipe, study.changes).recipe.source[0] | {"data": str(photographs)}]}
    variants: dict[str, TomlTable] = {name: member.variant | source for name, member in pool.members.items()}
    study.train(pool.recipe, variants)
    return [f"models/{name}" for name in variants]


def _trained_models(study: Study, pool: Pool, trained: Path) -> list[str]:
    where = Origin(key="--pool")
    if study.changes:
        raise where.error("trains nothing, so --steps and --set would have no effect; remove them")
    folders = [trained.absolute() / "models" / name for name in pool.members]
    if missing := [folder for folder in folders if not (folder / "model.toml").is_file()]:
        raise where.error(f"has no model {missing[0]}; give the folder of a finished study on such photographs")
    study.claim_folder()
    return [str(folder) for folder in folders]


def _by_domain(by_set: Mapping[str, list[Pair]]) -> dict[str, list[Pair]]:
    """Return each domain's pairs. Where it has several sets of photographs, a real drop is the mean over those."""
    grouped: dict[str, list[list[Pair]]] = defaultdict(list)
    for pairs in by_set.values():
        grouped[pairs[0].domain].append(pairs)
    return {
        domain: [same[0]._replace(real=sum(each.real for each in same) / len(same)) for same in zip(*sets, strict=True)]
        for domain, sets in grouped.items()
    }


def _checks(by_domain: Mapping[str, list[Pair]], configs: Sequence[RenderConfig]) -> bytes:
    """Return the file from which reports say how well each domain has been checked."""
    checks = {}
    for config in configs[1:]:
        pairs = by_domain[config.name]
        spearman = rank_correlation(pairs).value
        checks[config.domain.definition] = DropCheck(
            domain=config.name,
            world=config.world_name,
            indoor=config.description.indoor,
            models=len(pairs),
            spearman=None if spearman is None else round(spearman, 3),
            error=round(mean_error(pairs).value or 0, 4),
            bias=round(bias(pairs), 4),
        )
    return CHECKS_FILE.dump_json(checks, indent=1) + b"\n"
