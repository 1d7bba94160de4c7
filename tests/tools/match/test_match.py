import shutil
import tomllib

import av
import numpy as np
import pytest
from PIL import Image

import simeval
from simeval.errors import InputError, Origin
from simeval.tools.match.parameters import parameters_of
from simeval.tools.match.site_photographs import MAX_PHOTOGRAPHS, read_site
from simeval.worlds.world import load_world

OWN_WORLD = """
base = "pitch"
settings = { venue = "lab", crowd = 0, clutter = 0, robots = 0, referees = 0, turf_colour = "grass" }
conditions = { tint = 0 }
camera = { height_m = 0.7 }
"""


def write_images(folder, count, size=(96, 64), start=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(start, start + count):
        Image.new("RGB", size, (number, 0, 0)).save(folder / f"{number:03}.png")
    return folder


def test_masks_and_images_of_other_proportions_are_left_out_and_counted(tmp_path):
    write_images(tmp_path / "images", 8)
    write_images(tmp_path / "images", 1, (192, 128), start=8)
    write_images(tmp_path / "images", 2, (64, 96), start=9)
    write_images(tmp_path / "masks", 11, start=100)
    site = read_site(tmp_path, None)
    assert [image[0, 0, 0] for image in site.images] == list(range(9))
    assert site.notes == ["Photographs used: 9 of 11.", "Left out, since their proportions are not those of 96x64: 2."]


def test_a_video_is_sampled_from_end_to_end(tmp_path):
    with av.open(tmp_path / "drive.mkv", "w") as video:
        stream = video.add_stream("ffv1", rate=30, width=96, height=64)
        for level in range(200):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((64, 96, 3), level, np.uint8), "rgb24")))
        video.mux(stream.encode())
    levels = [image.mean() for image in read_site(tmp_path / "drive.mkv", None).images]
    assert levels == pytest.approx(np.linspace(0, 199, MAX_PHOTOGRAPHS), abs=2.5)


@pytest.mark.parametrize("name", ["photographs", "drive.mp4", "drive.mcap"])
def test_a_missing_path_is_named_as_missing(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: does not exist"):
        read_site(tmp_path / name, "/camera/image_raw")


def test_too_few_or_damaged_photographs_are_refused(tmp_path):
    with pytest.raises(InputError, match="has 5 usable photographs"):
        read_site(write_images(tmp_path, 5), None)
    (tmp_path / "cut.png").write_bytes(b"not a picture")
    with pytest.raises(InputError, match=r"cut\.png"):
        read_site(tmp_path, None)


@pytest.mark.parametrize("name", ["orchard", "trail", "vineyard", "pitch"])
def test_every_value_that_is_tried_is_one_that_the_world_takes(name):
    from simeval.sim.render_config import plan_render_configs
    from simeval.tools.match.distribution import values_of
    from simeval.tools.match.world_file import tables_of

    world = load_world(name, Origin(), False)
    parameters = parameters_of(world, world.describe().indoor)
    assert len(parameters) > 20
    for end in (0, 1):
        tables = tables_of(values_of(dict.fromkeys(parameters, end)))
        plan_render_configs(name, tables["conditions"], settings=tables["settings"], camera=tables["camera"])


def test_a_dark_site_gives_a_dark_world_that_keeps_what_the_user_gave(cli, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs PyTorch: pip install '.[torch]'")
    from simeval.tools.training.networks.resnet import ResNet18
    from simeval.tools.training.weights import safetensors_bytes

    torch.manual_seed(0)
    (tmp_path / "random.safetensors").write_bytes(safetensors_bytes(ResNet18().state_dict(prefix="backbone.")))
    (tmp_path / "ours.toml").write_text(OWN_WORLD)
    (tmp_path / "site").mkdir()
    dark = simeval.frames(tmp_path / "ours.toml", 1, 8, (96, 64), {"exposure_bias_ev": -2.5}, every_s=3)
    for frame in dark:
        Image.fromarray(frame.image).save(tmp_path / "site" / f"{frame.index}.png")
    monkeypatch.setattr("simeval.tools.match.entry.SCENES_PER_ROUND", 12)
    monkeypatch.setattr("simeval.tools.match.fitting.COMPARED_SCENES", 3)
    command = [
        "match",
        "site",
        "--world",
        "ours.toml",
        "--rounds",
        3,
        "--weights",
        "random.safetensors",
        "--workers",
        1,
    ]

    code, printed = cli(*command, "--out", "worlds/site.toml")
    assert code == 0 and "The site lies" in printed and "no nearer" not in printed
    fitted = tomllib.loads((tmp_path / "worlds/site.toml").read_text())
    assert fitted["base"] == "../ours.toml" and fitted["camera"]["size"] == [96, 64]
    assert sum(fitted["conditions"]["exposure_bias_ev"].values()) / 2 < -1.5
    assert not {"venue", "turf_colour", "tint", "height_m"} & {
        *fitted.get("settings", ()),
        *fitted["conditions"],
        *fitted["camera"],
    }
    assert Image.open(tmp_path / "worlds/site.jpg").size == (6 * 96, 3 * 64)
    assert next(simeval.frames(tmp_path / "worlds/site.toml", domain="haze")).image.shape == (64, 96, 3)

    shutil.copy(tmp_path / "worlds/site.toml", tmp_path / "before.toml")
    for out, cause in [("worlds/site.toml", "--replace"), ("ours.toml", "to be fitted"), ("site/a.toml", "among the")]:
        code, printed = cli(*command, "--out", out)
        assert code == 2 and cause in printed
    assert (tmp_path / "worlds/site.toml").read_text() == (tmp_path / "before.toml").read_text()
