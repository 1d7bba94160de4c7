"""Light and the camera's effects, seen in whole frames."""

from dataclasses import replace

import numpy as np
import pytest

from simeval.errors import Origin
from simeval.sim.domain import load_domains
from simeval.sim.sensor.corruption import corrupt
from simeval.worlds import Body, Look, Material, boxes, ellipsoids, pose, solid
from simeval.worlds.scene import Texture

SUN_ON_THE_LEFT = {"sun_azimuth_deg": 90, "sun_elevation_deg": 45, "sun_lux": 80_000, "sky_lux": 10_000}
FOCAL_PX = 160 / np.tan(np.radians(35))


def brightness(frame, x, y):
    """Return the brightness of the ground at x ahead and y to the left."""
    return frame.image[round(119.5 + FOCAL_PX / x), round(159.5 - FOCAL_PX * y / x)].mean()


def test_a_shadow_falls_where_the_sun_throws_it(render):
    frame = render(solid([ellipsoids(Look("a"), (4, 0, 1.5), 0.4)]), domain=SUN_ON_THE_LEFT)
    assert brightness(frame, 4, -1.5) < 0.6 * brightness(frame, 4, 1.5)
    assert brightness(frame, 4, -2.4) == pytest.approx(brightness(frame, 4, 1.5), rel=0.05)


def test_a_moving_body_takes_its_shadow_along(render):
    body = Body(solid([ellipsoids(Look("a"), (0, 0, 0), 0.4)]), lambda time_s: pose((4, 2 * time_s, 1.5)))
    before, after = render(bodies=(body,), domain=SUN_ON_THE_LEFT, count=2, every_s=1)
    assert brightness(before, 4, -1.5) < 0.6 * brightness(before, 4, 0.5)
    assert brightness(after, 4, 0.5) < 0.6 * brightness(after, 4, -1.5)


def test_contrast_fades_by_the_visibility(render):
    def contrast(distance_m):
        walls = [
            boxes(Look("a", (shade,) * 3), (distance_m + 0.5, side * 50, 50), (1, 100, 100))
            for side, shade in ((1, 0), (-1, 0.6))
        ]
        linear = {"sun_lux": 0, "cloud_cover": 1, "visibility_m": 40, "contrast": 0.75, "exposure_bias_ev": -1.5}
        dark, light = (
            render(solid(walls), domain=linear).image[100:118, columns].mean() ** 2
            for columns in (np.s_[140:155], np.s_[165:180])
        )
        return (light - dark) / dark

    assert contrast(40) < 0.03 < contrast(20) < contrast(10) / 2


def test_a_fine_texture_fades_to_its_mean_far_off(render):
    checks = np.kron(np.indices((32, 32)).sum(0) % 2, np.ones((2, 2), int))
    texels = np.full((64, 64, 4), 128, np.uint8)
    texels[..., :3] = 60 + 120 * checks[..., None]
    look = Look("a", material=Material(Texture(texels)))

    def spread(distance_m):
        return render(solid([boxes(look, (distance_m, 0, 1), (0.01, 30, 30))])).image[95:115, 140:180, 1].std()

    assert spread(1) > 25 and spread(15) < 2


def edge_width_px(frame):
    row = frame.image[100:116, :, 1].mean(0)[130:190]
    return np.ptp(row) / np.abs(np.diff(row)).max()


def test_blur_comes_from_a_bodys_own_motion_and_never_reaches_the_labels(render):
    def frame(speed_mps):
        wall = solid([boxes(Look("a", (0.02,) * 3), (2, 1, 1), (0.01, 2, 2))])
        steady = {"exposure_ms": 30, "shake_deg_s": 0}
        return render(bodies=(Body(wall, lambda time_s: pose((0, speed_mps * time_s, 0))),), domain=steady)

    still = frame(0)
    moving = frame(2.5)
    assert edge_width_px(moving) > 2 * edge_width_px(still)
    assert np.array_equal(still.labels, moving.labels)


@pytest.mark.parametrize("fault", [{"exposure_ms": 60}, {"exposure_ms": 30, "shake_deg_s": 100}, {"defocus_deg": 2}])
def test_a_camera_fault_blurs_a_rendered_edge_as_much_as_a_photographed_one(render, fault):
    wall = solid([boxes(Look("a", (0.02,) * 3), (2, 1, 1), (0.01, 2, 2))])
    sharp = render(wall, domain={"sharpening": 0})
    photographed = replace(sharp, image=corrupt(sharp.image, load_domains(fault, Origin())[0], 0))
    rendered = render(wall, domain={"sharpening": 0, **fault})
    assert edge_width_px(rendered) > 2 * edge_width_px(sharp)
    assert edge_width_px(rendered) == pytest.approx(edge_width_px(photographed), rel=0.3)


def test_edges_are_smoothed_in_the_image_and_defocus_widens_them(render):
    wall = solid([boxes(Look("a", (0.02,) * 3), (2, 1, 1), (0.01, 2, 2))])
    sharp, soft = (edge_width_px(render(wall, domain={"defocus_deg": degrees})) for degrees in (0, 3))
    assert 1.1 < sharp < 2.5 and soft > 2 * sharp


def test_water_mirrors_what_stands_behind_it(render):
    pond = boxes(Look("a", (0.02,) * 3, Material(gloss=1)), (7, 0, 0), (6, 8, 0.02))
    red_wall = boxes(Look("b", (0.8, 0.02, 0.02)), (12, 5, 5), (0.1, 10, 10))
    image = render(solid([pond, red_wall]), domain={"sun_azimuth_deg": 180}).image.astype(float)
    under_wall = image[150, 120]
    under_sky = image[150, 200]
    assert under_wall[0] > 1.5 * under_wall[2] and under_sky[2] > under_sky[0]


def test_headlamps_light_what_is_near(render):
    frame = render(domain={"base": "night"})
    assert brightness(frame, 3, 0) > 3 * brightness(frame, 15, 0)
