"""`check` and `init`."""

import re
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from simeval.catalog import expanded
from simeval.cli.options import AllowCode, command_line
from simeval.errors import InputError, Origin

if TYPE_CHECKING:
    from simeval.onboarding.check import Subject

_POOR = 0.2


def check(
    model: Annotated[str, Argument(help="An ONNX file to draft a model.toml for; or a model.toml, or its folder.")],
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Labelled images to try it on.", show_default="rendered frames")
    ] = None,
    tune: Annotated[
        Path | None, Option(metavar="DIR", help="Choose thresholds on these images, and write them into the file.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The overlay, a .jpg.", show_default="reports/check-MODEL.jpg")
    ] = None,
    allow_code: AllowCode = False,
) -> None:
    """Draft a model.toml, or try one for swapped channels, a wrong scaling or class order. Exits with 1 if it warns."""
    if model.lower().endswith(".onnx"):
        if data or tune or out:
            raise InputError("a bare ONNX file is only drafted; give --data, --tune or --out with its model.toml")
        return _draft(expanded(model))
    if tune and (data or out):
        raise InputError("--tune is a step of its own; check the model first, and then give --tune alone")
    from simeval.models.model import ModelError
    from simeval.onboarding.check import open_subject
    from simeval.progress import plain_console

    subject = open_subject(model, allow_code)
    try:
        _tune(subject, tune) if tune else _examine(subject, data, out)
    except ModelError as error:
        plain_console(stderr=True).print(f"error: {subject.path}: {error}", soft_wrap=True)
        raise Exit(3) from None


def _draft(graph: Path) -> None:
    from simeval.onboarding.draft import draft_card

    draft = draft_card(graph)
    print(f"Wrote {draft.path}. The graph does not tell:", *(f"  {each}" for each in draft.unknown), sep="\n")
    print('Fill in each "?". Where you leave channels or range open, the check finds the best:')
    print(f"  {command_line(['check', str(draft.path)], {})}")


def _examine(subject: "Subject", data: Path | None, out: Path | None) -> None:
    from simeval.folders import write_atomically
    from simeval.onboarding.check import examine
    from simeval.onboarding.picture import contact_sheet
    from simeval.onboarding.specimens import photographs, rendered
    from simeval.progress import plain_console, status
    from simeval.reports.figures import figure

    model, origin = subject.model, Origin(subject.path)
    if out and (out.suffix.lower() not in (".jpg", ".jpeg") or out.exists()):
        raise Origin(key="--out").error(f"is {str(out)!r}; give a new file, whose name ends in .jpg")
    with status(plain_console(stderr=True), f"Trying {model.name}"):
        specimens = photographs(data, model.card, origin) if data else rendered(model.card, origin)
        found = examine(subject, specimens)
    out = out or Path("reports", re.sub(r"[^\w.]+", "-", f"check-{model.name}.jpg"))
    write_atomically(out, contact_sheet(specimens, found.masks, model.card.mapped_classes))

    print(f"{model.name} on {specimens.about}")
    print("IoU: " + ", ".join(f"{name} {figure(iou)}" for name, iou in found.iou.items()))
    if left_out := specimens.matching.left_out(specimens.classes):
        print(f"Not scored, since the model cannot name them: {', '.join(left_out)}")
    if len(found.merits) > 1:
        print("Mean IoU of the classes shown, background aside, by how it is fed:")
        own = next(iter(found.merits))
        for name, merit in sorted(found.merits.items(), key=lambda each: -each[1]):
            print(f"  {merit:.2f}  {name}" + "  <- the file, and the overlay" * (name == own))
    if found.close:
        print(f"These frames do not rule out {' or '.join(f'({each})' for each in found.close)}: go by your training.")
    print(f"Overlay: {out}")
    for advice in found.advice:
        print(f"\nwarning: {advice.finding} In {subject.path}, put:\n\n{textwrap.indent(advice.lines, '    ')}", end="")
    if found.advice:
        raise Exit(1)
    print("No other feeding or class order scores far better.")
    if max(found.merits.values()) < _POOR:
        print("But it scores poorly in every way, so this shows little: look at the overlay, and try other --data.")


def _tune(subject: "Subject", data: Path) -> None:
    from simeval.onboarding.card_edit import record_tuning, require_editable
    from simeval.onboarding.specimens import training_part
    from simeval.onboarding.tuning import MOST_IMAGES, tune
    from simeval.progress import plain_console, progress_bar

    if subject.blanks:
        raise Origin(subject.path, f"input.{subject.blanks[0]}").error('is still "?"; check the model before tuning it')
    require_editable(subject.path)
    dataset = training_part(data, MOST_IMAGES)
    with progress_bar(plain_console(stderr=True), "Tuning", len(dataset.samples), "images") as advance:
        tuning = tune(subject.model, dataset, Origin(subject.path), advance)
    chosen = tuning.output.get("thresholds", {subject.model.card.classes[1]: tuning.output.get("threshold")})
    listed = ", ".join(f"{name} {value:.3g}" for name, value in chosen.items()) or "none"
    print(f"Thresholds, chosen on half of {len(dataset.samples)} images of {dataset.subject}: {listed}")
    print(f"Mean IoU on the other half, background aside: {tuning.before:.3f} before, {tuning.after:.3f} with them")
    if not tuning.helps:
        return print(f"They do not help, so {subject.path} is unchanged.")
    record_tuning(subject.path, tuning.output, dataset.subject)
    print(f"Wrote them to {subject.path}, with {dataset.subject} in trained_on: score the model on other images.")


def init(
    world: Annotated[str, Argument(help="orchard or pitch.")],
    model: Annotated[str, Option("--model", "-m", metavar="MODEL", help="A model.toml, its folder, or a built-in.")],
    out: Annotated[Path, Option(metavar="FILE", help="The new suite.")] = Path("suite.toml"),
) -> None:
    """Write a commented suite for a model, to start from."""
    from simeval.onboarding.first_suite import write_suite

    words = ["run", str(out), *["--allow-code"] * write_suite(world, model, out)]
    print(f"Wrote {out}. Edit it, or run it as it is:\n  {command_line(words, {})}")
