"""The most work that a search can take, known before it starts."""

from simeval.search.combinations import most_points
from simeval.search.edge import EASINGS, most_asks
from simeval.search.findings import Work
from simeval.search.site import Site
from simeval.search.survey import Effort
from simeval.suites.scenario import Photographs, Scenes


def budget(site: Site, effort: Effort) -> Work:
    """For one model on one device."""
    confirming = (2 + len(EASINGS)) * bool(site.fresh)
    limits = sum(most_asks(len(factor.ladder(effort.precision))) + confirming for factor in site.factors.values())
    combinations = most_points(len(site.factors), effort.trials)
    # The first domain is scored on both sets of scenes, and may be again on each rig that a combination has.
    has_rig = any(site.parts(((name, factor.mild),))[1] for name, factor in site.factors.items())
    return _one_point(site) * (2 + limits + combinations * (1 + has_rig * len(site.with_first([]))))


def _one_point(site: Site) -> Work:
    if isinstance(source := site.load((), [()], site.devices, fresh=False).source, Photographs):
        return Work(len(source.dataset.samples))
    assert isinstance(source, Scenes)
    return Work(drives=source.count) if site.kind == "task" else Work(source.count * source.frames)
