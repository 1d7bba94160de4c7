"""The tasks of a walker on the pitch."""

from simeval.navigation.pitch import courses, players
from simeval.navigation.pitch.robot import WalkerSettings
from simeval.navigation.task import Task

TASKS = (
    Task("reach-ball", "pitch", WalkerSettings, courses.stage_reaching, players.Seeker, needs=("ball",)),
    Task("score-goal", "pitch", WalkerSettings, courses.stage_scoring, players.Striker, needs=("ball", "goalpost")),
    Task("intercept-ball", "pitch", WalkerSettings, courses.stage_intercepting, players.Keeper, needs=("ball",)),
)
