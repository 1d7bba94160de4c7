"""Train a ball probe: a pretrained ResNet-18 with a feature pyramid, which learns from photographs alone.

    python scripts/train_probe.py PHOTOGRAPHS OUT SEED

Its score on the pitch says how real the pitch looks. See docs/realism.md.
"""

import sys
from pathlib import Path

import tomlkit
import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.core.folders import write_atomically
from simeval.core.progress import plain_console
from simeval.errors import Origin
from simeval.evaluation.runner.workers import Workers
from simeval.tools.training.export import export_onnx
from simeval.tools.training.frame_cache import filled_cache
from simeval.tools.training.job import plan_job
from simeval.tools.training.loop import optimise
from simeval.tools.training.networks import MEAN, STD
from simeval.tools.training.networks.heads import HeadedNetwork, convolutional_head
from simeval.tools.training.recipe import DEFAULT_TEACHER
from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.start import find_resnet
from simeval.tools.training.weights import load_resnet

CHANNELS = 32
CHANGES = {
    "steps": 500,
    "sampling": {"batch": 10, "crop": [160, 160]},
    "augment": {"zoom": [0.4, 2.0], "recolour": 0.7, "shade": 0.3, "blur": 0.3, "noise": 0.2, "jpeg": 0.2},
    "optimiser": {"rate": 0.0005},
}


class Probe(HeadedNetwork):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = load_resnet(find_resnet(DEFAULT_TEACHER, Origin()).path, Origin()).train()
        self.laterals = nn.ModuleList(nn.Conv2d(channels, CHANNELS, 1) for channels in (64, 128, 256, 512))
        self.head = convolutional_head(CHANNELS, CHANNELS, 2)
        self.auxiliary = nn.ModuleList()

    @property
    def early_stages(self) -> list[nn.Module]:
        return []

    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        *finer, merged = (lateral(stage) for lateral, stage in zip(self.laterals, self.backbone(images), strict=True))
        for stage in reversed(finer):
            merged = stage + functional.interpolate(merged, stage.shape[2:], mode="bilinear")
        return merged, []


def main(photographs: Path, out: Path, seed: int) -> None:
    own = {"seed": seed, "source": {"data": str(photographs.absolute())}}
    job = plan_job(load_recipe("ball-study", CHANGES, own), threads=1)
    console = plain_console(stderr=True)
    torch.manual_seed(seed)
    with Workers(1) as workers, filled_cache(job.sources, job.cache, workers, console):
        trained = optimise(job, Probe().to(memory_format=torch.channels_last), console)
    write_atomically(out / "model.onnx", export_onnx(trained.network))
    input_table = {"size": [512, 384], "mean": [MEAN] * 3, "std": [STD] * 3}
    card = {"file": "model.onnx", "classes": ["background", "ball"], "input": input_table}
    write_atomically(out / "model.toml", tomlkit.dumps(card))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
