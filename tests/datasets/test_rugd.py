import numpy as np
import pytest
from PIL import Image

from simeval.datasets.formats import open_dataset
from simeval.errors import InputError, Origin


def test_colours_are_read_as_rgb_and_an_unknown_one_is_refused(tmp_path):
    colours = np.array([[(0, 0, 255), (255, 0, 0), (0, 128, 255), (255, 128, 0), (0, 0, 0)]], np.uint8)
    for folder in ("RUGD_frames-with-annotations", "RUGD_annotations"):
        (path := tmp_path / folder / "creek" / "creek_00001.png").parent.mkdir(parents=True)
        Image.fromarray(colours).save(path)
    dataset = open_dataset(tmp_path, None, Origin())
    *named, void = dataset.samples[0].read()[1][0]
    assert ([dataset.classes[each] for each in named], void) == (["sky", "building", "water", "road"], 255)
    Image.fromarray(colours | 254).save(path)
    with pytest.raises(InputError, match="5 pixels in colours that are not RUGD's"):
        dataset.samples[0].read()


def test_the_published_sample_has_only_known_colours(shared):
    dataset = open_dataset(shared / "data" / "rugd", None, Origin())
    found = np.unique(np.concatenate([sample.read()[1].ravel() for sample in dataset.samples]))
    assert len(dataset.samples) == 9
    assert {"road", "grass", "tree", "sky"} <= {dataset.classes[each] for each in found if each != 255}
