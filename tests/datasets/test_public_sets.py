import numpy as np
import pytest
import yaml
from PIL import Image

from simeval import InputError
from simeval.datasets.formats import open_dataset
from simeval.errors import Origin


def test_ycor_ids_become_our_classes(put, read, named):
    put("yamaha_v0/valid/iid000001/rgb.jpg", np.zeros((1, 9, 3)))
    mask = put("yamaha_v0/valid/iid000001/labels.png", [range(9)])
    assert named(read()) == [[None, "road", "grass", "road", "water", "obstacle", "high_vegetation", "tree", "sky"]]
    assert "ycor-valid" in read().subjects
    mask.unlink()
    with pytest.raises(InputError, match=r"rgb\.jpg: has no mask"):
        read()


def test_rugd_is_read_as_rgb_and_split_by_sequence(put, read, named):
    colours = [[(0, 0, 255), (255, 0, 0), (0, 128, 255), (255, 128, 0), (0, 0, 0)]]
    for folder in ("RUGD_frames-with-annotations", "RUGD_annotations"):
        for sequence in ("creek", "park-1", "park-8", "trail", "trail-13"):
            put(f"{folder}/{sequence}/{sequence}_00001.png", colours)
    put("RUGD_annotations/park-8/park-8_00001_group6.png")
    assert named(read()) == [["sky", "building", "water", "road", None]]
    taken = [[each.image.parent.name for each in read(split=split).samples] for split in (None, "test", "train")]
    assert taken == [["park-8"], ["creek", "park-1", "trail-13"], ["trail"]]
    table = put("mine.txt", "0 void 0 0 0\n1 up 0 0 255\n2 house 255 0 0\n3 water 0 128 255\n4 gravel 255 128 0")
    assert named(read(classes=table)) == [["up", "house", "water", "gravel", None]]


def test_rellis_takes_its_lists_and_counts_frames_without_masks(put, read, named):
    for frame in "abc":
        put(f"Rellis-3D/00000/pylon_camera_node/{frame}.jpg")
    for frame, split in (("a", "train"), ("b", "val")):
        put(f"Rellis-3D/00000/pylon_camera_node_label_id/{frame}.png", [[0, 29, 32], [33, 34, 19]])
        put(f"Rellis-3D/00000/pylon_camera_node_label_color/{frame}.png")
        put(f"{split}.lst", f"00000/pylon_camera_node/{frame}.jpg 00000/pylon_camera_node_label_id/{frame}.png\n")
    assert [each.image.stem for each in read().samples] == ["b"]
    assert named(read()) == [[None, "grass", "water"], ["road", "rock", "high_vegetation"]]
    assert "pictures with no labels (1, such as pylon_camera_node/c.jpg)" in read(split="all").notes[-1]


def test_freiburg_black_is_an_obstacle_and_white_is_void(put, read, named):
    colours = [[(0, 0, 0), (255, 255, 255), (170, 170, 170)], [(102, 102, 51), (0, 60, 0), (0, 120, 255)]]
    for split, ending in (("train", "mask"), ("test", "Clipped")):
        put(f"freiburg_forest_annotated/{split}/rgb/b1-09517_Clipped.jpg")
        put(f"freiburg_forest_annotated/{split}/GT_color/b1-09517_{ending}.png", colours)
    assert named(read(split="all"), 1) == [["obstacle", None, "road"], ["vegetation", "vegetation", "sky"]]
    assert (len(read().samples), read().covers) == (1, {"vegetation": ("tree", "high_vegetation")})


def test_torso_shapes_lie_over_its_masks_and_metadata_makes_a_domain(put, read, named):
    def entry(league, **seen):
        kinds = {"ball": None, "goalpost": None, "robot": None, **seen}
        annotations = [{"type": k, "in_image": bool(v), **({"vector": v} if v else {})} for k, v in kinds.items()]
        return {"width": 3, "height": 2, "metadata": {"League": league}, "annotations": annotations}

    post = [[2, 0], [3, 0], [3, 1], [2, 1]]
    images = {
        "a.png": entry("SPL", goalpost=post, obstacle=[[0, 1], [1, 2]], **{"L-Intersection": [[1, 1]]}),
        "b.png": entry("HSL"),
        "c.png": {"annotations": []},
    }
    put("data/reality/test/annotations.yaml", yaml.dump({"images": images}))
    put("data/simulation/test/annotations.yaml", yaml.dump({"images": {"a.PNG": entry("none")}}))
    put("data/simulation/test/images/a.PNG")
    put("data/simulation/test/segmentations/a_seg.PNG", [[(0, 255, 0), (127, 127, 127), (51, 25, 255)]] * 2)
    for name in images:
        put(f"data/reality/test/images/{name}")
        put(f"data/reality/test/segmentations/{name}", np.dstack([[[0, 127, 0], [0, 254, 255]]] * 3))
    assert named(read()) == [["background", "line", "goalpost"], [None, "field", "field"]]
    assert all(text in " ".join(read().notes) for text in ("simulated collection", "do not say whether"))
    part = read(split="test, league=hsl")
    assert ([each.image.name for each in part.samples], part.domain) == (["b.png"], "real, league=hsl")
    with pytest.raises(InputError, match="did you mean 'league'"):
        read(split="leage=SPL")
    assert named(read("data/simulation"))[0] == ["field", "ball", "robot"]


@pytest.mark.parametrize(
    ("folder", "format", "count", "some"),
    [
        ("ycor", "ycor", 55, {"road", "grass", "tree"}),
        ("rugd", "rugd", 9, {"road", "grass", "tree", "sky"}),
        ("rellis", "rellis", 1, {"water", "obstacle", "sky"}),
        ("imagetagger", "imagetagger", 153, {"ball"}),
        ("torso21", "torso21", 2, {"field", "line"}),
        ("yoeo", "yolo", 2, {"ball", "goalpost", "robot", "line", "field"}),
        ("msl", "yolo", 15, {"ball", "goalpost", "human"}),
    ],
)
def test_real_folders_are_read_by_their_path_alone(shared, folder, format, count, some):
    dataset = open_dataset(shared / "data" / folder, None, Origin())
    counts = sum(np.bincount(each.read_labels().ravel(), minlength=256) for each in dataset.samples[:20])
    assert (dataset.format, len(dataset.samples)) == (format, count)
    assert some <= {name for name, pixels in zip(dataset.classes, counts, strict=False) if pixels}


def test_ycor_colours_agree_with_its_ids(shared):
    dataset = open_dataset(shared / "data" / "ycor", None, Origin())
    for sample in dataset.samples:
        with Image.open(sample.image.with_name("labels.png")) as picture:
            assert np.array_equal(sample.read_labels(), np.uint8([255, 0, 1, 0, 6, 4, 3, 2, 5])[np.asarray(picture)])
