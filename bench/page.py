# SPDX-License-Identifier: BSD-3-Clause
"""The part of doc/performance.md that comes from a run."""

import textwrap
from pathlib import Path

import chart
import report
from engine import EngineError, Result
from measure import DRIVERS, FLOOR
from rows import DECIDING, LAST_LEVEL, ROWS, Row

DOC = Path(__file__).resolve().parent.parent / "doc"
BEGIN, END = "<!-- Written by devtools/bench --update-doc. -->\n", "<!-- End of its output. -->\n"
BY_NAME = {row.name: row for row in ROWS}


def deciding(results: Result) -> list[Row]:
    return [BY_NAME[name] for name in DECIDING if name in results["cycles"]]


def deciding_table(results: Result) -> str:
    body = []
    for row in deciding(results):
        cycles = report.worst(results, "cycles", row.name)[1]
        body.append(
            [row.title, *(report.number(cycles.get(key)) for key in (*DRIVERS, FLOOR))]
            + [f"**{cycles['ratio']:.2f}**", report.ceilings(results, row)]
        )
    return report.markdown(["Cycles per packet", *DRIVERS, "Floor", "Ratio", "PCIe Mpps"], body)


def costlier(results: Result) -> int:
    return sum(bool(report.bus_excess(figures)) for figures in results["bus"].values())


def other_rows(results: Result) -> str:
    ratios: dict[str, float] = {
        name: report.worst(results, "cycles", name)[1]["ratio"]
        for name in results["cycles"]
        if name not in DECIDING
    }
    order = sorted(ratios, key=lambda name: -ratios[name])
    highest = ", ".join(f"`{name}` ({ratios[name]:.2f})" for name in order[:3])
    controls = [
        figures["control"] for run in report.runs(results) for figures in run["cycles"].values()
    ]
    text = (
        f"In the {len(order)} other rows the median ratio of cycles is "
        f"{ratios[order[len(order) // 2]]:.2f}. The highest are {highest}. "
        f"Of {len(results['bus'])} rows, {costlier(results)} cost the bus more than with net_mlx5. "
        f"Over all rows the control reads {min(controls):.2f} to {max(controls):.2f}. "
        + report.provenance(results)
    )
    return textwrap.fill(text, 100, break_on_hyphens=False) + "\n"


def update(results: Result, folder: Path = DOC) -> None:
    needed = {row.name for row in ROWS if row.load.cache != LAST_LEVEL}
    if any(needed - results.get(key, {}).keys() for key in ("instructions", "cycles", "bus")):
        raise EngineError("--update-doc needs the results of a full run")
    page = folder / "performance.md"
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise EngineError(f"{page} has lost the comments that mark where the figures go")
    figures = f"{deciding_table(results)}\n{other_rows(results)}"
    page.write_text(f"{before}{BEGIN}\n{figures}\n{END}{after}")
    (folder / "performance.svg").write_text(chart.draw(results, deciding(results)))
