import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from simeval.errors import InputError
from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.studies.ablation import run_ablation
from simeval.tools.training.studies.study import Study

MIOU = {"base": 0.4, "san-saw": 0.5, "cbam": 0.6, "rcs": 0.7, "full": 0.8}


def stub_study(out, data=()):
    """Return a study that only records its recipes and scenarios. Another study's test runs training and scoring."""
    recipes = {}
    tables = []

    class StubStudy(Study):
        def train(self, recipe, variants):
            recipes.update({name: load_recipe(recipe, own).recipe for name, own in variants.items()})

        def score(self, names, scenarios):
            tables.extend(scenarios)
            results = [
                SimpleNamespace(scenario=each["name"], model=name, miou=MIOU[name[:-2]] + 0.02 * recipes[name].seed)
                for each in scenarios
                for name in names
            ]
            return SimpleNamespace(results=results, faults=[], exit_code=0)

    return StubStudy("ablation", out, "simeval study ablation", {}, data, 1, 1, "cpu", False), recipes, tables


def name_classes(folder, *names):
    (folder / "classes.json").write_text(json.dumps(names))


def test_the_ablation_runs_from_ddrnet_to_ddrnet_dg_and_tabulates_each_seed(tmp_path):
    study, recipes, _ = stub_study(tmp_path)
    assert run_ablation(study, seeds=2) == 0
    for variant, shipped in (("base-0", "ddrnet"), ("full-0", "ddrnet-dg")):
        assert recipes[variant].model_dump(exclude={"description"}) == load_recipe(shipped).recipe.model_dump(
            exclude={"description"}
        )
    page = study.page.read_text("utf-8")
    assert "| 41.0 (40.0 to 42.0) | 51.0 (50.0 to 52.0) | 61.0 (60.0 to 62.0) | 71.0 (70.0 to 72.0) |" in page
    assert "| 81.0 (80.0 to 82.0) | +10.0 | +40.0 |" in page
    assert "<svg" in (tmp_path / "ablation.svg").read_text("utf-8")


def test_from_photographs_every_arm_trains_alike_and_the_seen_data_is_held_out(discs, tmp_path):
    name_classes(discs, "grass", "rock")
    study, recipes, scenarios = stub_study(tmp_path / "study")
    with pytest.raises(InputError, match="holds no images out"):
        run_ablation(study, 1, discs)
    for split in ("train", "val"):
        shutil.copytree(discs, tmp_path / "photos" / split)
    assert run_ablation(study, 1, tmp_path / "photos") == 0
    assert [each["name"] for each in scenarios] == ["seen: photos-valid", "unseen: clear orchard"]
    shared = {"network": True, "sampling": {"rare_classes"}, "description": True}
    assert len({recipe.model_dump_json(exclude=shared) for recipe in recipes.values()}) == 1
    assert recipes["base-0"].source[0]["data"] == str(tmp_path / "photos")
    run_ablation(replace(study, changes={"source": {"split": [4, 1, 0]}}), 1, tmp_path / "photos")
    assert recipes["base-0"].source[0]["split"] == [4, 1, 0]


def test_fine_classes_are_scored_as_their_wholes_so_that_ground_everywhere_cannot_win(discs, tmp_path):
    name_classes(discs, "ground", "canopy", "trunk")
    study, _, scenarios = stub_study(tmp_path / "study", [discs])
    run_ablation(study, seeds=1)
    assert scenarios[-1]["merge"] == {"tree": ["canopy", "trunk"]}
