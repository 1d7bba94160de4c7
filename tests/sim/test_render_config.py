import pytest

from simeval.core import catalog
from simeval.errors import InputError
from simeval.sim.render_config import plan_render_configs, suited_domains


def test_every_built_in_domain_suits_a_world_and_each_world_has_twelve():
    outdoors = suited_domains("orchard")
    indoors = suited_domains("pitch")
    assert {*outdoors, *indoors} == set(catalog.built_in("domain"))
    assert min(len(outdoors), len(indoors)) >= 12


def test_only_a_change_of_geometry_needs_its_own_raster_pass():
    clear, fog, night, winter, fisheye = plan_render_configs("orchard", ["clear", "fog", "night", "winter", "fisheye"])
    assert clear.geometry_key == fog.geometry_key == night.geometry_key
    assert len({clear.geometry_key, winter.geometry_key, fisheye.geometry_key}) == 3


def test_the_fingerprint_follows_all_that_changes_frames_and_nothing_else():
    def fingerprint(world="orchard", domain="clear", **options):
        return plan_render_configs(world, domain, **options)[0].fingerprint

    changed = [
        fingerprint(),
        fingerprint("trail"),
        fingerprint(domain={"glare": 0.5}),
        fingerprint(settings={"rows": 6}),
        fingerprint(camera={"height_m": 1.1}),
        fingerprint(camera={"size": (320, 240)}),
        fingerprint(labels="exact"),
        fingerprint(renderer="pybullet"),
    ]
    assert len(set(changed)) == len(changed)
    assert fingerprint(domain={"name": "mine"}) == changed[0]


@pytest.mark.parametrize(
    ("world", "domain", "options", "message"),
    [
        ("pitch", "rain", {}, "no effect on 'pitch', indoors"),
        ("pitch", "low-sun", {}, "no effect on 'pitch', indoors"),
        ("orchard", "dim", {}, "no effect on 'orchard', outdoors"),
        ("pitch", "winter", {}, "season is not a known key"),
        ("orchard", "fog", {"renderer": "pybullet"}, "cannot render"),
        ("orchard", "fisheye", {"renderer": "pybullet"}, "plain pinhole"),
        ("orchard", "clear", {"renderer": "bullet"}, "did you mean 'pybullet'"),
        ("orchard", "clear", {"settings": {"rows": 1000}}, "settings.rows is 1000; give 30 or less"),
        ("orchid", "clear", {}, "did you mean 'orchard'"),
    ],
)
def test_what_could_not_be_rendered_as_named_is_refused(world, domain, options, message):
    with pytest.raises(InputError, match=message):
        plan_render_configs(world, domain, **options)


def test_a_worlds_conditions_lie_under_every_domain(tmp_path):
    site = tmp_path / "site.toml"
    site.write_text('base = "trail"\n[conditions]\nsaturation = 0.5\nsun_lux = { min = 100, max = 200 }')
    clear, fog = (each.domain.conditions(3) for each in plan_render_configs(site, ["clear", "fog"]))
    assert (clear.saturation, fog.saturation, fog.sun_lux) == (0.5, 0.5, 0) and 100 <= clear.sun_lux <= 200
    assert plan_render_configs(site, "clear")[0].fingerprint != plan_render_configs("trail", "clear")[0].fingerprint


@pytest.mark.parametrize(
    ("line", "options", "cause"),
    [
        ("lamp_lux = 5", {}, "conditions.lamp_lux has no effect outdoors"),
        ("saturaton = 1", {}, "saturation"),
        ("saturation = [1, 2]", {}, "conditions.saturation"),
        ("saturation = 2", {"renderer": "pybullet"}, "cannot render saturation"),
    ],
)
def test_a_worlds_conditions_are_never_ignored(tmp_path, line, options, cause):
    (tmp_path / "site.toml").write_text(f'base = "trail"\n[conditions]\n{line}')
    with pytest.raises(InputError, match=cause):
        plan_render_configs(tmp_path / "site.toml", "clear", **options)
