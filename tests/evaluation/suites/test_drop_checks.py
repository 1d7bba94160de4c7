import html

import pytest

import simeval
from simeval.evaluation.suites.drop_checks import drop_checks, stored_checks
from simeval.sim.render_config import plan_render_configs


def test_every_stored_check_is_of_a_preset_as_it_is_now():
    assert stored_checks()
    for definition, check in stored_checks():
        [config] = plan_render_configs(check.world, check.domain)
        assert config.domain.definition == definition, f"{check.domain} has changed: run simeval study drops again"


@pytest.mark.parametrize(
    ("world", "domains", "checked"),
    [
        ("orchard", ["clear", "winter", "fog", "night", "snow", "jpeg"], {"winter": "trail", "jpeg": "trail"}),
        ("pitch", ["clear", "jpeg", "dim"], {"jpeg": "pitch"}),
        ("trail", ["clear", {"name": "jpeg", "jpeg_quality": 50}, {"base": "winter", "visibility_m": 50}], {}),
        ("trail", ["fog", "winter"], {}),
    ],
)
def test_a_check_holds_only_for_the_same_drop(world, domains, checked):
    assert {name: check.world for name, check in drop_checks(plan_render_configs(world, domains)).items()} == checked


def test_the_report_says_what_is_checked_and_flags_a_model_that_trained_in_a_world(write_suite, make_table, tmp_path):
    suite = '[[scenario]]\nworld = "vineyard"\nscenes = 1\nframes = 1\ncamera.size = [32, 24]\n'
    suite += 'domains = ["clear", "jpeg", "fog"]'
    outsider = make_table(toml='[[trained_on]]\ndata = "ycor"')
    run = simeval.run(write_suite(suite), ["lut-offroad", outsider], out=tmp_path / "run", workers=1, progress=False)
    page = html.unescape(run.report.read_text("utf-8"))
    assert page.count(">not checked<") == 1 and page.count("on the trail</small>") == 1
    [note] = [each for each in run.notes if "flatter" in each]
    assert note.startswith("vineyard: lut-offroad trained on simeval's own frames") and note.partition(": ")[2] in page


def test_no_check_holds_in_a_world_with_conditions_of_its_own(tmp_path):
    (tmp_path / "site.toml").write_text('base = "trail"\nconditions.saturation = 0.6')
    assert not drop_checks(plan_render_configs(tmp_path / "site.toml", ["clear", "jpeg"]))
