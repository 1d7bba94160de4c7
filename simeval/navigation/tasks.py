"""Every task, by name."""

from simeval.navigation import offroad, pitch

TASKS = {task.name: task for task in (*offroad.TASKS, *pitch.TASKS)}
