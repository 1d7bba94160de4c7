"""A commented suite for one model, to start from."""

import os
from pathlib import Path
from string import Template

import tomlkit

from simeval import catalog
from simeval.errors import InputError, Origin, suggest
from simeval.folders import write_atomically
from simeval.metrics.scores import BALL
from simeval.models.card_file import ENGINE_SUFFIXES, name_of, read_card, weights_of
from simeval.onboarding.specimens import WORLD_CLASSES, matching_of

_SUITE = Template("""\
# Written by `simeval init`. Paths are relative to this file. The numbers are a start: give your robot's own.
description = $description
models = [$model]

# The robot's computer. $about_board
# `simeval list` has the others. To measure on your own, give "ssh://user@board".
devices = ["$board"]

[[scenario]]
world = "$world"
scenes = 8  # more scenes steady a figure better than more frames do
frames = 6
every_s = 4
domains = [$domains]  # the report measures change from the first
camera = { size = [640, 480], fps = $fps }  # also fov_deg and height_m
deadline_ms = $deadline_ms  # from capture to mask

# Your labelled photographs, scored by the same code:
# [[scenario]]
# name = "photographs"
# data = "photos"

# The masks steer the robot, as late as they arrive:
# [[scenario]]
# world = "$world"
# task = "$task"
# scenes = 8
# camera = $task_camera

# `simeval run` exits with 1 if a gate fails.
[[gate]]
metric = "$metric"
domain = "clear"
at_least = 0.5

[[gate]]
metric = "$metric"  # under every domain
at_least = 0.3

[[gate]]
metric = "miss_rate"  # the share of frames that miss the deadline
at_most = 0.01
""")
_WORLDS = {
    "orchard": {
        "board": "jetson-xavier-nx",
        "domains": '"clear", "low-sun", "fog", "rain", "dusk", "dirty-lens"',
        "fps": "30",
        "deadline_ms": "33",
        "task": "follow-row",
        "task_camera": "{ size = [320, 240], fps = 10 }",
    },
    "pitch": {
        "board": "odroid-xu4-ncnn",
        "domains": '"clear", "dim", "warm-light", "window-sun", "motion-blur", "fisheye"',
        "fps": "20",
        "deadline_ms": "50",
        "task": "reach-ball",
        "task_camera": "{ size = [320, 256], fps = 15, fov_deg = 50 }",
    },
}


def write_suite(world: str, model: str, out: Path) -> bool:
    """Whether running it will need code to be allowed. The model's own file is read, but nothing is loaded."""
    if world not in _WORLDS:
        raise Origin(key="world").error(f"is {world!r}; {suggest(world, _WORLDS)}")
    if out.suffix != ".toml":
        raise Origin(key="--out").error(f"is {str(out)!r}; give a name that ends in .toml")
    if os.path.lexists(out):
        raise InputError(f"{out}: is already there, and is left as it is; give another --out")
    card, path = read_card(model, Origin(key="--model"))
    if not card.file:
        raise Origin(key="--model").error(f"is {model!r}, which computes nothing; give a model of your own")
    weights_of(card, Origin(path))
    scored = matching_of(card, WORLD_CLASSES[world], Origin(path)).classes
    keys = _WORLDS[world] | {"about_board": "Its times are estimates, from the model's graph."}
    if card.kind == "python":
        keys |= {"board": "host", "about_board": "A Python model runs only on this one; export ONNX for a board."}
    elif card.file.lower().endswith(ENGINE_SUFFIXES):
        raise Origin(key="--model").error(f"is {model!r}, a TensorRT engine; give the ONNX file that it came from")
    relative = Path(os.path.relpath(path.resolve(), out.resolve().parent)).as_posix()
    text = _SUITE.substitute(
        keys,
        world=world,
        description=tomlkit.string(f"A first look at {name_of(card, path)}.").as_string(),
        model=tomlkit.string(model if model in catalog.built_in("model") else relative).as_string(),
        metric="ball_iou" if BALL in scored else "miou",
    )
    write_atomically(out, text)
    return card.kind == "python"
