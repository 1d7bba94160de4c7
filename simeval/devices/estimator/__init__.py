"""Estimating how long a model takes on a board that is not at hand. ONNX and SciPy are loaded only when needed."""

from simeval.devices.estimator.profile import Profile
from simeval.devices.estimator.refitting import Observation, refit
from simeval.devices.estimator.timing import Estimate, estimate
from simeval.devices.estimator.workload import Workload

__all__ = ["Estimate", "Observation", "Profile", "Workload", "estimate", "refit"]
