"""This module finds how well a domain's drops have agreed with those on photographs.

`simeval study drops` measures that. Its results are stored under a hash of each domain's definition, so they hold for
no domain that has been changed since, and for no other domain of the same name.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from simeval.core.catalog import DATA
from simeval.evaluation.records.manifest import DropCheck

if TYPE_CHECKING:
    from simeval.sim.render_config import RenderConfig

CHECKS_FILE = TypeAdapter(dict[str, DropCheck])


def drop_checks(configs: Sequence["RenderConfig"]) -> dict[str, DropCheck]:
    """Return the check of each domain that has one.

    Drops are from the first domain, and were checked from the built-in `clear`. A world's own conditions change that.
    """
    first = configs[0].domain
    has_own_conditions = any(table for table, _ in configs[0].world.conditions)
    if has_own_conditions or first.changed or first.settings or first.camera or first.renderer:
        return {}
    checks = {}
    for config in configs:
        for definition, check in stored_checks():
            if definition == config.domain.definition and check.indoor == config.description.indoor:
                checks[config.name] = check
    return checks


@cache
def stored_checks() -> list[tuple[str, DropCheck]]:
    """Return each check that simeval ships, with the definition of its domain."""
    paths = sorted(DATA.glob("worlds/checks/*.json"))
    return [entry for path in paths for entry in CHECKS_FILE.validate_json(path.read_bytes()).items()]
