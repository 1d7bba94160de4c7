import numpy as np
import pytest
from PIL import Image

from simeval import InputError
from simeval.datasets.formats import open_dataset
from simeval.errors import Origin

BOX = "label::ball|a.jpg|40|30|10|5|30|15|20.0|10.0|20|10"
ELLIPSE = np.fromfunction(lambda y, x: ((x + 0.5 - 20) / 10) ** 2 + ((y + 0.5 - 10) / 5) ** 2 <= 1, (30, 40))


@pytest.fixture
def export(tmp_path):
    def read(*lines):
        for name in "ab":
            Image.new("RGB", (40, 30)).save(tmp_path / f"{name}.jpg")
        (tmp_path / "export.txt").write_bytes("\r\n".join(lines).encode())
        return open_dataset(tmp_path, None, Origin())

    return read


@pytest.mark.parametrize(
    "lines",
    [
        ["Export of Imageset lab (ball annotations)", "[team|us]", "", BOX],
        ["\ufeff" + BOX, "ball|a.jpg|not_in_image"],
        ['[format: "label::annotation_type|x1|x2|y1|y2|filename"]', "label::Ball|10|30|5|15|a.jpg"],
        ['a.jpg|ball|{"x1":"10","y1":5,"x2":30,"y2":"15",}|b', "a.jpg|ball|not in image"],
        ["label::ball|a.jpg|40|30|30|15|10|5|20|10|20|10"],
    ],
    ids=["usual", "marked both ways", "own field order", "upload form", "corners swapped"],
)
def test_a_box_is_filled_with_its_ellipse(export, lines):
    [sample] = export(*lines).samples
    assert np.array_equal(sample.read()[1], ELLIPSE)


def test_several_boxes_add_up_and_may_leave_the_image(export):
    [sample] = export(BOX, "label::ball|a.jpg|40|30|-4|26|4|34|0|30|8|8").samples
    assert sample.read()[1].sum() == ELLIPSE.sum() + 13


def test_not_in_image_is_an_empty_frame(export):
    assert [sample.read()[1].any() for sample in export(BOX, "ball|b.jpg|not_in_image").samples] == [True, False]


def test_whatever_is_not_scored_is_counted(export, tmp_path):
    dataset = export(BOX, "ball|gone.jpg|not_in_image", "goal|b.jpg|not_in_image")
    assert [sample.image.name for sample in dataset.samples] == ["a.jpg"]
    assert dataset.notes == (
        f"Not scored: annotated images that are not on disk (1, such as {tmp_path.name}/gone.jpg).",
        "Not scored: annotations of other types than ball (1, such as goal).",
        f"Not scored: pictures with no labels (1, such as {tmp_path.name}/b.jpg).",
    )


@pytest.mark.parametrize("line", [BOX[:30], BOX.replace("|10|5|", "|nan|5|"), BOX.replace("|30|15|", "|10|15|"), "lab"])
def test_a_broken_line_is_named(export, line):
    with pytest.raises(InputError, match=r"export\.txt, line 2 .*cannot be read"):
        export(BOX, line)


def test_images_that_were_resized_after_annotation_are_refused(export):
    with pytest.raises(InputError, match="line 1: labels an image of 80x60, but the image is 40x30"):
        export(BOX.replace("|40|30|", "|80|60|")).samples[0].read()
