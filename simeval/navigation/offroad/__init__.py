"""The skid-steer robot's tasks, in the orchard and on the trail."""

from simeval.navigation.task import Task

TASKS: tuple[Task, ...] = ()
