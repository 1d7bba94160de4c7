import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from simeval.errors import InputError
from simeval.tools.training.recipe import RIVALS
from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.studies.agreement import Pair, mean_error, rank_correlation, worst_gap, worst_misranking
from simeval.tools.training.studies.drops import run_drops
from simeval.tools.training.studies.pools import BALL_POOL, OFFROAD_POOL
from simeval.tools.training.studies.study import Study


def pairs_of(rendered, real, family_size=1):
    return [
        Pair(f"model {index}", f"family {index // family_size}", "fog", *values)
        for index, values in enumerate(zip(rendered, real, strict=True))
    ]


def test_agreement_on_values_that_can_be_worked_out_on_paper():
    pairs = pairs_of([1, 2, 4, 3], [1, 2, 3, 9])
    assert rank_correlation(pairs).value == pytest.approx(0.8)
    assert mean_error(pairs).value == pytest.approx(7 / 4)
    assert worst_misranking(pairs) == ("fog", "model 3", "model 2", 6)
    assert worst_gap(pairs) == (6, (0, 6))


def test_a_world_that_ties_all_models_has_no_correlation_and_the_widest_misranking():
    pairs = pairs_of([2, 2, 2, 2], [1, 2, 3, 9])
    assert rank_correlation(pairs) == (None, None)
    assert worst_gap(pairs).value == 8


def test_copies_of_a_model_within_its_family_do_not_narrow_an_interval():
    rendered, real = np.random.default_rng(0).random((2, 7))
    copies = pairs_of(rendered.repeat(5), real.repeat(5), family_size=5)
    for measure in (mean_error, rank_correlation):
        assert measure(copies).interval == pytest.approx(measure(pairs_of(rendered, real)).interval)


def test_the_pools_are_large_and_the_offroad_one_has_every_family():
    assert len(OFFROAD_POOL.members) >= 20 and len(BALL_POOL.members) >= 15
    assert {each.family for each in OFFROAD_POOL.members.values()} == {"minimal", "U-Net", "ddrnet23-slim", *RIVALS}
    for pool in (OFFROAD_POOL, BALL_POOL):
        recipes = [load_recipe(pool.recipe, member.variant).recipe for member in pool.members.values()]
        assert len({recipe.model_dump_json() for recipe in recipes}) == len(recipes)
        assert not any("world" in source for recipe in recipes for source in recipe.source)


@pytest.fixture
def folders(make_photographs, tmp_path):
    first = make_photographs("summer", ("road", "grass", "sky"))
    return [first, *(shutil.copytree(first, tmp_path / name) for name in ("other", "march", "november"))]


def stub_study(out, data):
    """Return a study in which model N loses N points in a rendered domain, and N + 1, N + 2 or N + 6 in a real one."""
    extra_loss = {"rendered": 0, "real: other": 1, "real: march": 2, "real: november": 6}

    class StubStudy(Study):
        def train(self, recipe, variants):
            pass

        def score(self, names, scenarios, others):
            results = [
                SimpleNamespace(
                    scenario=table["name"],
                    domain=domain,
                    model=model,
                    headline_title="mIoU",
                    headline_value=0.8 - (domain != "clear") * (number + extra_loss[table["name"]]) / 100,
                )
                for table in scenarios
                for domain in table.get("domains", ["real"])
                for number, model in enumerate(OFFROAD_POOL.members)
            ]
            return SimpleNamespace(results=results, faults=[], exit_code=0)

    return StubStudy("drops", out, "simeval study drops", {}, [data], 1, 1, "cpu", False)


def test_each_rendered_drop_is_set_beside_its_real_one(folders, tmp_path):
    summer, other, march, november = folders
    study = stub_study(tmp_path / "study", other)
    assert run_drops(study, summer, [f"winter={march}", f"winter={november}"], None, None) == 0
    page = study.page.read_text("utf-8")
    assert "| jpeg | 11.5 | 12.5 | 1.00 (1.00 to 1.00) | 1.0 (1.0 to 1.0) | 0.0 (0.0 to 0.0) |" in page
    assert "| winter | 11.5 | 15.5 |" in page and "| winter, real: november | 11.5 | 17.5 |" in page
    checks = {each["domain"]: each for each in json.loads((study.out / "checks.json").read_text()).values()}
    assert (len(checks), checks["winter"]["error"], checks["winter"]["bias"]) == (6, 0.04, -0.04)


@pytest.mark.parametrize(
    ("real", "pool", "cause"),
    [("winter", None, "DOMAIN=DIR"), ("wintr={2}", None, "winter"), ("winter={0}", None, "train on"),
     ("jpeg={2}", None, "scored on --data"), ("dim={2}", None, "no effect"), ("winter={2}", 3, "has no model")],
)  # fmt: skip
def test_bad_input_is_refused_before_any_training(folders, tmp_path, real, pool, cause):
    with pytest.raises(InputError, match=cause):
        run_drops(
            stub_study(tmp_path / "study", folders[1]),
            folders[0],
            [real.format(*folders)],
            None,
            pool and folders[pool],
        )
    assert not (tmp_path / "study").exists()
