"""Recognising a data set by its files."""

from pathlib import Path

from simeval import catalog
from simeval.datasets import imagetagger, rendered, rugd, ycor
from simeval.datasets.dataset import Dataset, files_under
from simeval.errors import Origin, suggest

# Each has LAYOUT, and recognise() and read(), which take all the files under the data set's folder.
FORMATS = {"rendered": rendered, "ycor": ycor, "rugd": rugd, "imagetagger": imagetagger}


def open_dataset(data: str | Path, format: str | None, origin: Origin) -> Dataset:
    """The data set in the folder `data`. `origin` is the table that holds the keys `data` and `format`."""
    if format is not None and format not in FORMATS:
        raise origin.at("format").error(f"is {format!r}, which is not a known format; {suggest(format, FORMATS)}")
    folder, where = catalog.user_path(data, origin), origin.at("data")
    if not folder.is_dir():
        raise where.error(f"is {str(data)!r}, but there is no folder {folder}; give the data set's folder")
    files = files_under(folder.absolute())
    candidates = [format] if format else list(FORMATS)
    found = [name for name in candidates if FORMATS[name].recognise(files)]
    if not found:
        layouts = "; ".join(f"{FORMATS[name].LAYOUT} ({name})" for name in candidates)
        raise where.error(f"is {str(data)!r}, which holds no data set that is known here; give one with: {layouts}")
    if len(found) > 1:
        raise where.error(f"is {str(data)!r}, which holds {' and '.join(found)} data; give one's folder, or its format")
    return FORMATS[found[0]].read(files)
