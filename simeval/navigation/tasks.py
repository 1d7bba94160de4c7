"""Every task, by name."""

from simeval.navigation import offroad

TASKS = {task.name: task for task in (*offroad.TASKS,)}
