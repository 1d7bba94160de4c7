"""Copy YCOR's photographs into a folder for each split and condition, such as `train-leafy`.

python scripts/ycor_subsets.py YCOR OUT
"""

import shutil
import sys
import tomllib
from pathlib import Path


def main(ycor: Path, out: Path) -> None:
    """Copy each photograph's folder to that of its condition."""
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    conditions = {number: condition for condition, numbers in listed.items() for number in numbers}
    for folder in sorted(ycor.glob("*/[0-9]*")):
        condition = conditions.get(int(folder.name), "leafy")
        shutil.copytree(folder, out / f"{folder.parent.name}-{condition}" / folder.name, dirs_exist_ok=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
