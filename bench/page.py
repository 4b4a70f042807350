# SPDX-License-Identifier: BSD-3-Clause
"""The part of doc/performance.md that comes from a run."""

import textwrap
from pathlib import Path

import chart
import report
from engine import EngineError, Result
from measure import DRIVERS
from rows import DECIDING, ROWS

DOC = Path(__file__).resolve().parent.parent / "doc"
BEGIN, END = "<!-- Written by devtools/bench --update-doc. -->\n", "<!-- End of its output. -->\n"
BY_NAME = {row.name: row for row in ROWS}


def deciding_table(results: Result) -> str:
    body = []
    for name in DECIDING:
        run, cycles = report.worst(results, "cycles", name)
        counted = report.worst(results, "instructions", name)[1]
        body.append(
            [BY_NAME[name].title, report.release(run)]
            + [report.number(cycles[driver]) for driver in DRIVERS]
            + [f"**{cycles['ratio']:.2f}**", report.spread(cycles), f"{counted['ratio']:.2f}"]
        )
    head = ["Per packet", "DPDK", "net_mlx5, cycles", "rdmapmd, cycles", "Ratio", "Its spread"]
    return report.markdown([*head, "Ratio of instructions"], body)


def other_rows(results: Result) -> str:
    ratios: dict[str, float] = {
        row.name: report.worst(results, "cycles", row.name)[1]["ratio"]
        for row in ROWS
        if row.name not in DECIDING
    }
    order = sorted(ratios, key=lambda name: -ratios[name])
    highest = ", ".join(f"`{name}` ({ratios[name]:.2f})" for name in order[:5])
    controls = [
        figures["control"] for run in report.runs(results) for figures in run["cycles"].values()
    ]
    text = (
        f"In the {len(order)} other rows the median ratio of cycles is "
        f"{ratios[order[len(order) // 2]]:.2f}. The highest are {highest}. "
        f"Over all rows the control reads {min(controls):.2f} to {max(controls):.2f}. "
        + report.provenance(results)
    )
    return textwrap.fill(text, 100, break_on_hyphens=False) + "\n"


def update(results: Result, folder: Path = DOC) -> None:
    if any(results.get(key, {}).keys() != BY_NAME.keys() for key in ("instructions", "cycles")):
        raise EngineError("--update-doc needs the results of a full run")
    page = folder / "performance.md"
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise EngineError(f"{page} has lost the comments that mark where the figures go")
    figures = f"{deciding_table(results)}\n{other_rows(results)}"
    page.write_text(f"{before}{BEGIN}\n{figures}\n{END}{after}")
    (folder / "performance.svg").write_text(chart.draw(results, [BY_NAME[n] for n in DECIDING]))
