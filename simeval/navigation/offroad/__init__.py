"""The skid-steer robot's tasks, in the orchard and on the trail."""

from simeval.navigation.offroad import orchard, trail
from simeval.navigation.offroad.planner import Planner
from simeval.navigation.offroad.robot import RoverSettings
from simeval.navigation.task import Task

_FLOOR = ("road", "grass")
TASKS = (
    Task("follow-row", "orchard", RoverSettings, orchard.follow_row, Planner, _FLOOR),
    Task("pass-obstacles", "orchard", RoverSettings, orchard.pass_obstacles, Planner, _FLOOR),
    Task("turn-headland", "orchard", RoverSettings, orchard.turn_headland, Planner, _FLOOR),
    Task("follow-trail", "trail", RoverSettings, trail.follow_trail, Planner, ("road",)),
)
