import json
import shutil

import numpy as np
import pytest
from PIL import Image

from simeval import InputError
from simeval.datasets import rendered
from simeval.datasets.formats import open_dataset
from simeval.errors import Origin
from simeval.labels import VOID, class_colour


def read(folder, format=None):
    return open_dataset(folder, format, Origin())


def test_frames_come_back_as_they_were_written(tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (2, 3, 3), dtype=np.uint8)
    labels = np.array([[0, 1, 1], [VOID, 0, 1]], np.uint8)
    rendered.write(tmp_path, [(image, labels, ("road", "sky"))], {})
    [sample] = read(tmp_path).samples
    assert all(map(np.array_equal, sample.read(), (image, labels)))
    assert json.loads((tmp_path / "classes.json").read_text()) == ["road", "sky"]
    with Image.open(tmp_path / "labels" / "000000.png") as picture:
        assert (picture.mode, picture.convert("RGB").getpixel((1, 0))) == ("P", class_colour("sky"))


def test_only_the_same_recipe_writes_into_a_folder_again(stripes):
    frame = (*read(stripes).samples[0].read(), ("a", "b", "c"))
    with pytest.raises(InputError, match="holds other work"):
        rendered.write(stripes, [frame], {"seed": 1})
    assert read(stripes).classes == ("road", "grass", "sky")
    rendered.write(stripes, [frame], {})
    assert read(stripes).classes == ("a", "b", "c")


def test_ycor_ids_become_our_classes(tmp_path):
    folder = tmp_path / "valid" / "iid000001"
    folder.mkdir(parents=True)
    Image.new("RGB", (9, 1)).save(folder / "rgb.jpg")
    Image.fromarray(np.arange(9, dtype=np.uint8)[np.newaxis]).save(folder / "labels.png")
    dataset = read(tmp_path)
    names = [dataset.classes[index] if index != VOID else None for index in dataset.samples[0].read()[1][0]]
    assert names == [None, "road", "grass", "road", "water", "obstacle", "high_vegetation", "tree", "sky"]
    (folder / "labels.png").unlink()
    with pytest.raises(InputError, match=r"iid000001: lacks rgb\.jpg or labels\.png"):
        read(tmp_path)


def test_litter_is_ignored(stripes):
    (stripes / "images" / "._000000.png").write_bytes(b"resource fork")
    shutil.copytree(stripes / "images", stripes / "__MACOSX" / "images")
    assert len(read(stripes).samples) == 20


def test_linked_folders_are_followed_once(stripes, tmp_path):
    (stripes / "images").rename(tmp_path / "on-another-disk")
    (stripes / "images").symlink_to(tmp_path / "on-another-disk")
    (stripes / "loop").symlink_to(stripes)
    assert len(read(stripes).samples) == 20


def test_unpaired_files_are_counted_and_not_skipped(stripes):
    for name in ("000003.png", "000007.png"):
        (stripes / "labels" / name).unlink()
    with pytest.raises(InputError, match=r"000003\.png: is in only one .*\(2 such in all\)"):
        read(stripes)


@pytest.mark.parametrize(
    ("mask", "complaint"),
    [
        (Image.new("L", (12, 4), 7), r"unknown ids: 7 \(48 pixels\)"),
        (Image.new("L", (4, 12)), "an image of 4x12, but the image is 12x4"),
        (Image.new("RGB", (12, 4)), "is a RGB image"),
    ],
)
def test_a_wrong_mask_is_named_with_its_fault(stripes, mask, complaint):
    mask.save(stripes / "labels" / "000000.png")
    with pytest.raises(InputError, match=rf"000000\.png: .*{complaint}"):
        read(stripes).samples[0].read()


def test_a_truncated_or_huge_image_is_refused(stripes):
    path, sample = stripes / "images" / "000000.png", read(stripes).samples[0]
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match="cannot be read as an image"):
        sample.read()
    Image.new("1", (8000, 8000)).save(path)
    with pytest.raises(InputError, match="over the limit"):
        sample.read()


def test_an_unknown_layout_or_format_says_what_is_known(stripes):
    with pytest.raises(InputError, match=r"holds no data set .* rgb\.jpg"):
        read(stripes / "images")
    with pytest.raises(InputError, match="did you mean 'ycor'"):
        read(stripes, "ycoor")
