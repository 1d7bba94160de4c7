"""This module judges a run from its folder, and writes the report and the other outputs there."""

import json
from dataclasses import asdict

from simeval.evaluation.records.store import RunFolder
from simeval.evaluation.report.ci_outputs import ci_files
from simeval.evaluation.report.page import render_page
from simeval.evaluation.results.analysis import Analysis, analyse
from simeval.evaluation.results.run import Run


def publish(folder: RunFolder) -> Run:
    """Judge the records in a run's folder, write every output into it, and return the run."""
    analysis = analyse(folder)
    run = analysis.run
    page, plots = render_page(analysis, folder)
    folder.publish(
        {
            "results.json": _results_json(analysis),
            **ci_files(run),
            **{f"figures/{name}.svg": svg for name, svg in plots.items()},
            folder.report.name: page,
        }
    )
    return run


def _results_json(analysis: Analysis) -> str:
    run = analysis.run
    manifest = analysis.manifest
    comparisons = [
        {
            "scenario": section.scenario.name,
            "metric": section.metric_title,
            "classes": section.common_classes,
            "models": section.scores,
        }
        for section in analysis.sections
    ]
    document = {
        "format": 1,
        "suite": manifest.name,
        "seed": manifest.seed,
        "exit_code": run.exit_code,
        "results": [result.as_dict() for result in run.results],
        "gates": [asdict(gate) for gate in run.gates],
        "faults": [asdict(fault) for fault in run.faults],
        "comparisons": comparisons,
        **asdict(analysis.across),
        "drop_checks": [
            {"scenario": scenario.name, **check.model_dump(exclude={"indoor"}), "domain": domain}
            for scenario in manifest.scenarios
            for domain, check in scenario.checks.items()
        ],
        "findings": run.findings,
        "ungated": run.ungated,
        "suspects": [suspect.as_dict() for suspects in analysis.suspects.values() for suspect in suspects],
        "notes": run.notes,
        "started": manifest.started,
        "host": manifest.host,
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"
