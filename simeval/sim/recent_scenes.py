"""This module keeps the scenes that a process has built last, since building one takes as long as 15 frames do."""

from collections import OrderedDict

from simeval.sim.render_config import RenderConfig
from simeval.worlds.scene import Scene

_recent: OrderedDict[tuple[str, int], Scene] = OrderedDict()


def scene_of(config: RenderConfig, seed: int, max_kept_bytes: int = 0) -> Scene:
    """Return the scene of a seed. It is kept for the next call, and earlier ones within `max_kept_bytes`.

    A world in Python starts afresh each time.
    """
    if not config.world.is_built_in:
        return config.world.build(seed)
    key = config.scene_key, seed
    scene = _recent.pop(key, None)
    while sum(each.nbytes for each in _recent.values()) > max_kept_bytes:
        _recent.popitem(last=False)
    _recent[key] = scene or config.world.build(seed)
    return _recent[key]
