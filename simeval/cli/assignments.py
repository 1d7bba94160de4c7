"""`--set KEY=VALUE`."""

from collections.abc import Iterable
from typing import Any

from simeval.errors import Origin


def nested_tables(assignments: Iterable[str]) -> dict[str, Any]:
    """Dots in a key go down into tables. A value that is not TOML is plain text."""
    from simeval.settings import typed_value

    tables: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = map(str.strip, assignment.partition("="))
        if not (key and equals):
            raise Origin(key="--set").error(f"is {assignment!r}; give KEY=VALUE, as in camera.fov_deg=90")
        *steps, last = key.split(".")
        table = tables
        for step in steps:
            table = table.setdefault(step, {})
            if not isinstance(table, dict):
                raise Origin(key="--set").error(f"gives {step!r} both a value and keys of its own; give one of the two")
        table[last] = typed_value(text)
    return tables
