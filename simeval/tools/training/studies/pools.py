"""These are the fixed pools of networks by which worlds are compared with photographs.

A family is the networks of one design. Its members err alike, so intervals hold out whole families.
"""

from typing import NamedTuple

from simeval.tools.training.studies.study import TomlTable


class Member(NamedTuple):
    """A member of a pool is a change to the pool's recipe."""

    family: str
    variant: TomlTable


class Pool(NamedTuple):
    """A pool is a recipe, and its members by the names of their models."""

    recipe: str
    members: dict[str, Member]


_COLOUR = {"recolour": 0.7, "shade": 0.3}
_AUGMENTATIONS = {"plain": {}, "colour": _COLOUR, "all": {**_COLOUR, "blur": 0.3, "noise": 0.2, "jpeg": 0.2}}
# Small networks take a high rate, and their steps are cheap.
_SMALL: TomlTable = {"steps": 1200, "optimiser": {"rate": 0.015}}


def _minimal(name: str) -> Member:
    return Member("minimal", {**_SMALL, "network": {"name": name, "decoder_relu": True}})


def _unet(name: str) -> Member:
    return Member("U-Net", {**_SMALL, "network": {"name": name}})


def _large(name: str, **modules: bool) -> Member:
    return Member(name, {"network": {"name": name, **modules}})


def _pool(recipe: str, networks: dict[str, Member], augmentations: tuple[str, ...]) -> Pool:
    members = {
        f"{name}-{augmentation}": Member(family, {**variant, "augment": _AUGMENTATIONS[augmentation]})
        for name, (family, variant) in networks.items()
        for augmentation in augmentations
    }
    return Pool(recipe, members)


OFFROAD_POOL = _pool(
    "drops-study",
    {
        "L4F6M2S1": _minimal("L4F6M2S1"),
        "U8-16-24-32": _unet("U8-16-24-32"),
        "fast-scnn": _large("fast-scnn"),
        "ddrnet": _large("ddrnet23-slim"),
        "ddrnet-dg": _large("ddrnet23-slim", san=True, cbam=True, local_contrast=True),
        "lps-net": _large("lps-net"),
        "stdc": _large("stdc"),
        "bisenet": _large("bisenet"),
    },
    ("plain", "colour", "all"),
)
BALL_POOL = _pool(
    "ball-study",
    {
        "L3F4M1.5S2": _minimal("L3F4M1.5S2"),
        "L3F5M2S1": _minimal("L3F5M2S1"),
        "L4F5M2S1": _minimal("L4F5M2S1"),
        "U6-12-18": _unet("U6-12-18"),
        "U8-16-24-32": _unet("U8-16-24-32"),
        "fast-scnn": _large("fast-scnn"),
        "lps-net": _large("lps-net"),
        "ddrnet": _large("ddrnet23-slim"),
    },
    ("plain", "all"),
)
