"""Distillation gives DDRNet23-slim a start like ImageNet's: it learns to give the features of a pretrained ResNet-18.

It sees the recipe's training frames, and none of their labels.
"""

from dataclasses import replace

import torch
from rich.console import Console
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.job import TrainingJob
from simeval.tools.training.loop import optimise
from simeval.tools.training.networks.ddrnet import DDRNet
from simeval.tools.training.networks.resnet import ResNet18
from simeval.tools.training.networks.trainable import TrainableNetwork
from simeval.tools.training.recipe import LossSettings

_TEACHER_CHANNELS = (64, 128, 256, 512)
_STUDENT_CHANNELS = (32, 64, 128, 256)
_HEAD_INPUT_CHANNELS = 128


class Student(TrainableNetwork):
    """A student is a DDRNet whose features are projected onto its teacher's, after those are standardised.

    Its first four stages learn the teacher's four, and what its head reads learns the teacher's last two.
    """

    def __init__(self, teacher: ResNet18) -> None:
        super().__init__()
        self.network = DDRNet(class_count=2)
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels, affine=False) for channels in _TEACHER_CHANNELS)
        self.stage_projections = nn.ModuleList(
            nn.Conv2d(ours, theirs, 1) for ours, theirs in zip(_STUDENT_CHANNELS, _TEACHER_CHANNELS, strict=True)
        )
        self.head_projections = nn.ModuleList(
            nn.Conv2d(_HEAD_INPUT_CHANNELS, theirs, 1) for theirs in _TEACHER_CHANNELS[2:]
        )
        self._teacher_features = teacher.forward  # not a submodule, so it is neither trained nor checkpointed

    @property
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""
        return self.network.early_stages

    def loss(self, images: Tensor, labels: Tensor, settings: LossSettings) -> Tensor:
        """Return the mean squared error of the projected features. The labels are not used."""
        with torch.no_grad():
            targets = [norm(each) for norm, each in zip(self.norms, self._teacher_features(images), strict=True)]
        features = self.network.features(images)
        errors = [
            functional.mse_loss(project(stage), target)
            for project, stage, target in zip(self.stage_projections, features.stages, targets, strict=True)
        ]
        head_input = features.head_input.relu()
        for project, target in zip(self.head_projections, targets[2:], strict=True):
            pooled = functional.avg_pool2d(head_input, head_input.shape[2] // target.shape[2])
            errors.append(functional.mse_loss(project(pooled), target))
        return torch.stack(errors).mean()


def distil(job: TrainingJob, teacher: ResNet18, network: TrainableNetwork, console: Console) -> None:
    """Give the network a student's weights, in all but its heads and optional modules.

    The student's checkpoint stays in the cache, so trainings that differ only in their own recipes share it.
    """
    assert job.distillation
    console.print(f"Distilling from {job.recipe.distillation.teacher}.", markup=False, soft_wrap=True)
    recipe = job.distillation.recipe
    torch.manual_seed(recipe.seed)
    student = Student(teacher)
    for module in (student, teacher):
        module.to(job.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimise(replace(job, recipe=recipe, checkpoint=job.distillation.checkpoint), student, console)
    state = student.network.state_dict()
    learnt = {name: tensor for name, tensor in state.items() if not name.startswith(("head.", "auxiliary."))}
    network.load_state_dict(learnt, strict=False)
