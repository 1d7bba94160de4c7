"""The closed loop as Gymnasium environments. `import simeval` registers them."""

from simeval.envs.environment import OrchardEnv, PitchEnv

__all__ = ["OrchardEnv", "PitchEnv"]
