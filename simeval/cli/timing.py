"""`profile` and `refit`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from simeval.cli.options import AllowCode, Models, parse_size

if TYPE_CHECKING:
    from simeval.devices.latency import Latency


def profile(
    model: Annotated[str, Argument(help="A built-in model, a model.toml or its folder.")],
    device: Annotated[
        str,
        Option("--device", "-d", metavar="DEVICE", help="ssh://user@board, or any other device, then any ,KEY=VALUE."),
    ] = "host",
    size: Annotated[
        list[str] | None, Option(metavar="WxH", help="The camera's. May be repeated.", show_default="640x480")
    ] = None,
    fps: Annotated[float, Option(metavar="N", min=1, max=240, help="The camera's rate.")] = 30,
    deadline_ms: Annotated[float | None, Option(metavar="MS", min=0.001, show_default="one period")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="For measured times.", show_default="traces/MODEL-on-DEVICE.json")
    ] = None,
    allow_code: AllowCode = False,
) -> None:
    """Time a model on a board or here, and keep the trace; or show its estimate, stage by stage."""
    from simeval.devices.device import load_device
    from simeval.devices.latency import latency_from
    from simeval.devices.profiling import earlier_runs, trace_on, write_profile
    from simeval.errors import Origin
    from simeval.models.model import BoardError, ModelError, close_boards, load_model
    from simeval.progress import plain_console, status

    loaded = load_model(model, Origin(key="model"), allow_code)
    place = load_device(device, Origin(key="--device"))
    sizes, errors = [parse_size(each) for each in size or ["640x480"]], plain_console(stderr=True)
    if not all(16 <= side <= 4096 for each in sizes for side in each):
        raise Origin(key="--size").error("is out of range; give sides from 16 to 4096")
    if not loaded.weights:
        raise Origin(key="model").error(f"is {model!r}, which computes nothing; give a network or a lookup table")
    if out and not place.execution:
        raise Origin(key="--out").error(f"keeps measured times, and {place.name} is not measured; leave it out")
    out = out or Path(
        "traces", re.sub(r"[^\w.]+", "-", f"{loaded.name}-on-{place.name.removeprefix('ssh://')}") + ".json"
    )
    if place.execution:
        earlier_runs(out, loaded)
    try:
        for each in sizes:
            with status(errors, f"{loaded.name} on {place.name}, at {each[0]}x{each[1]}"):
                trace = trace_on(place, loaded, each)
            assert trace
            print(*_lines(latency_from(trace, place.handling, fps, deadline_ms or 1000 / fps), fps), sep="\n")
            if place.execution:
                write_profile(out, loaded, {each: trace})
    except (BoardError, ModelError) as error:
        errors.print(f"error: {error}", soft_wrap=True)
        raise Exit(3) from None
    finally:
        close_boards()
    if place.execution:
        print(f"Wrote {out}; --device {out} replays it.")


def _lines(latency: "Latency", fps: float) -> list[str]:
    from simeval.reports.figures import milliseconds, percent

    stages = [
        f"  {stage:<12}{milliseconds(ms):>8} ms" + "  estimated" * (stage in latency.estimated)
        for stage, ms in latency.stages_ms.items()
    ]
    if latency.band:
        spread = " to ".join(map(milliseconds, latency.band["p50_ms"]))
    else:
        spread = f"p95 {milliseconds(latency.p95_ms)}, p99 {milliseconds(latency.p99_ms)}, {latency.runs} runs"
    return [
        *stages,
        f"  {'p50':<12}{milliseconds(latency.p50_ms):>8} ms  {latency.source} ({spread})",
        f"  Deadline of {milliseconds(latency.deadline_ms)} ms: {latency.verdict}. Takes {latency.rate_fps:.1f} of "
        f"{fps:g} frames a second, and drops {percent(latency.drop_rate)}.",
        *(f"  The estimator does not know {name}." for name in latency.unknown_operators),
        *(f"  Outside the fitted range: {reason}." for reason in latency.outside_range),
        *(f"  {key}: {value}" for key, value in latency.details.items()),
    ]


def refit(
    traces: Annotated[
        list[str], Argument(metavar="TRACE...", help="Files that profile wrote, or devices with traces.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The new device file.")],
    base: Annotated[str | None, Option(metavar="DEVICE", help="The estimated device that is most like yours.")] = None,
    model: Models = None,
) -> None:
    """Fit a device's constants to traces from your own board, so that other models can be estimated on it."""
    from simeval.devices.profiling import refit_device

    device, count = refit_device(traces, base, model or (), out)
    print(f"Wrote {out}: {device.precision}, fitted to {count} trace{'s' * (count > 1)}. Use it as --device {out}.")
