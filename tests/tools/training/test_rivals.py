from types import SimpleNamespace

from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.studies.rivals import run_rivals
from simeval.tools.training.studies.study import Study


def test_the_study_trains_the_built_in_recipes_and_sets_their_figures_beside_the_papers(tmp_path):
    """Training and scoring are those of the other studies, whose tests run them."""
    recipes = {}

    class StubStudy(Study):
        def train(self, recipe, variants):
            recipes.update({name: load_recipe(recipe, own).recipe for name, own in variants.items()})
            return {name: SimpleNamespace(parameters=1_234_567) for name in variants}

        def score(self, names, scenarios):
            assert all(each["devices"] == ["jetson-xavier-nx"] for each in scenarios)
            drives = SimpleNamespace(success_rate=2 / 3, episodes=3)
            results = [
                SimpleNamespace(
                    scenario=each["name"],
                    model=name,
                    miou=0.7 if each["name"].startswith("seen") else 0.3 + 0.1 * domain,
                    latency=SimpleNamespace(p50_ms=10 + 10 * number),
                    streaming_miou=0.6,
                    navigation=drives if "task" in each else None,
                )
                for each in scenarios
                for domain, _ in enumerate(each.get("domains", ["clear"]))
                for number, name in enumerate(names)
            ]
            return SimpleNamespace(results=results, faults=[], exit_code=0)

    study = StubStudy("rivals", tmp_path, "simeval study rivals", {}, [], 1, 1, "cpu", False)
    assert run_rivals(study, drives=3) == 0
    assert list(recipes) == ["fast-scnn", "bisenet", "lps-net", "stdc", "ddrnet", "ddrnet-dg"]
    for name, recipe in recipes.items():
        assert recipe.model_dump(exclude={"description"}) == load_recipe(name).recipe.model_dump(
            exclude={"description"}
        )
    page = study.page.read_text("utf-8")
    assert "| bisenet | 1.23 | 13.43 | 70.0 | 55.0 | 30.0 | 72.2 |" in page
    assert "| bisenet | 50.0 | 104.4 | 60.0 | 2 of 3 |" in page and "**estimates**" in page
