"""This module writes the model card of a trained network, which is the README in its folder."""

import textwrap

import tomlkit

from simeval.core.formatting import percent, tenths, thousandths
from simeval.models.card import TrainedOn
from simeval.tools.training.job import TrainingJob
from simeval.tools.training.markdown import escape, markdown_table
from simeval.tools.training.summary import TrainingSummary, unlabelled_warning

CURVES_FILE = "curves.svg"


def network_card(name: str, job: TrainingJob, summary: TrainingSummary, command: str) -> str:
    """Return the Markdown that says how a network was trained, and what it scored."""
    parts = [
        f"# {escape(name)}",
        escape(job.description),
        _code_block(command),
        "That command wrote this folder, this page included.",
        _training_table(job, summary),
        *map(escape, job.notes),
    ]
    if summary.unlabelled:
        parts.append(f"**{escape(unlabelled_warning(summary.unlabelled))}**")
    parts += [
        "## Scores",
        "Of the ONNX file, on frames that it did not train on. Nothing was chosen on the test frames.",
        _scores_table(job.recipe.network.classes, summary),
    ]
    if summary.thresholds:
        parts.append(f"![Precision-recall and ROC curves on the validation frames]({CURVES_FILE})")
    parts += [
        "## The ONNX file against PyTorch",
        _agreement_table(summary),
        "## Recipe",
        _code_block(tomlkit.dumps(job.recipe.model_dump(exclude_defaults=True, exclude={"description"}))),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def _training_table(job: TrainingJob, summary: TrainingSummary) -> str:
    recipe = job.recipe
    inherited = (job.trained_on or ())[: -len(job.sources)]
    rows = [
        ("network", f"{recipe.network.name}, {summary.parameters:,} parameters"),
        ("started from", _describe_start(job)),
        *(("whose weights learnt from", _describe_source(source)) for source in inherited),
        *(("trained on", _describe_source(source.trained_on)) for source in job.sources),
        ("budget", f"{summary.steps:,} steps on {summary.frames:,} frames, in {summary.seconds / 60:.1f} minutes"),
        ("computer", summary.computer),
        *((f"{name} threshold", f"{value:g}, the best on validation") for name, value in summary.thresholds.items()),
    ]
    for name in recipe.network.thresholds:
        if name not in summary.thresholds:
            rows.append((f"{name} threshold", "none, since no validation frame shows the class"))
    return markdown_table(("", ""), rows)


def _scores_table(classes: tuple[str, ...], summary: TrainingSummary) -> str:
    columns = summary.held_out
    rows = [["frames", *(f"{column.frames:,}" for column in columns)]]
    for name in classes:
        rows.append([f"{name} IoU", *(thousandths(column.scores.iou.get(name)) for column in columns)])
    rows.append(["mIoU", *(thousandths(column.scores.miou) for column in columns)])
    balls = [column.ball for column in columns if column.ball]
    if balls:
        rows += [
            ["balls found", *(percent(ball.detection_rate) for ball in balls)],
            ["frames with a false ball", *(percent(ball.false_rate) for ball in balls)],
            ["median centre error, px", *(tenths(ball.centre_error_px) for ball in balls)],
        ]
    return markdown_table(["", *(f"{column.source}, {column.split}" for column in columns)], rows)


def _agreement_table(summary: TrainingSummary) -> str:
    rows = [
        (f"{each.size[0]}x{each.size[1]}", f"{each.pixels:.3%}", thousandths(each.least_iou))
        for each in summary.agreement
    ]
    return markdown_table(("image size", "equal pixels", "least IoU of a class"), rows)


def _describe_start(job: TrainingJob) -> str:
    settings = job.recipe.distillation
    start = job.recipe.start or "random weights"
    if job.distillation:
        start = f"{settings.steps:,} steps of distillation, on the same frames, from {settings.teacher}"
    return start if job.trained_on is not None else f"{start}, whose training data is not known"


def _describe_source(source: TrainedOn) -> str:
    if source.data or not source.seeds:
        return f"the data set {source.data}"
    return f"{source.world} ({', '.join(source.domains)}), seeds {source.seeds[0]} to {source.seeds[1]}"


def _code_block(text: str) -> str:
    return textwrap.indent(text.strip(), "    ")
