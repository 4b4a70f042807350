# SPDX-License-Identifier: BSD-3-Clause
"""Judges the figures against their targets, and lays them out as Markdown tables."""

from dataclasses import dataclass, field
from pathlib import Path

import pcie
import rows as targets
from engine import Result
from measure import DRIVERS, FLOOR, MLX5, OURS
from rows import Goal, Row

# The two drivers ask for completions at different points of a run, which is of finite length.
BUS_SLACK = 1.02
STARTUP = {
    "rx_queue_bytes": ("Memory per Rx queue, KiB", 1024),
    "tx_queue_bytes": ("Memory per Tx queue, KiB", 1024),
    "first_packet_ms": ("Probe to first packet forwarded, ms", 1),
    "first_packet_commands": ("Verbs commands until then", 1),
}


def number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def spread(figures: Result) -> str:
    return "-".join(number(end, 2) for end in figures.get("spread", ()))


def ceilings(results: Result, row: Row) -> str:
    found = results.get("bus", {}).get(row.name, {})
    return ", ".join(
        number(found[driver]["ceiling"], 0) for driver in found if found[driver]["ceiling"]
    )


def bus_excess(figures: Result) -> list[str]:
    return [what for what in pcie.JUDGED if figures[OURS][what] > BUS_SLACK * figures[MLX5][what]]


def at_defaults(figures: Result, driver: str) -> Result | None:
    trials: list[Result] = figures["tried"]
    return next((t for t in trials if t["driver"] == driver and not t["settings"]), None)


def runs(results: Result) -> list[Result]:
    """The run on this machine's DPDK and, if there was one, that on Debian's newest."""
    return [results, *([results["newest"]] if "newest" in results else [])]


def release(run: Result) -> str:
    return ".".join(run["machine"]["dpdk"].split(".")[:2])


def worst(results: Result, measure: str, name: str) -> tuple[Result, Result]:
    """Of the runs, the one in which net_mlx5 did best against rdmapmd, and its figures."""
    found = [(run, run[measure][name]) for run in runs(results) if name in run.get(measure, {})]
    return max(found, key=lambda pair: float(pair[1]["ratio"]))


def markdown(head: list[str], body: list[list[str]]) -> str:
    """Leaves out the columns that are empty."""
    used = [i for i in range(len(head)) if any(line[i] for line in body)]
    lines = [[line[i] for i in used] for line in (head, *body)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def verdict(value: float, target: float) -> str:
    return f"{target:g} {'met' if value <= target else 'MISSED'}"


def beside(value: float, target: float) -> str:
    """Never rounds a miss down to its target."""
    return number(value, 2 if value <= target or round(value, 2) > target else 4)


@dataclass
class Report:
    results: Result
    sections: list[str] = field(default_factory=list)
    verdicts: list[Result] = field(default_factory=list)

    def judge(self, what: str, value: float, target: float) -> list[str]:
        """Returns two cells: the value, and the target with its verdict."""
        met = value <= target
        self.verdicts.append({"what": what, "value": value, "target": target, "met": met})
        return [beside(value, target), verdict(value, target)]

    def table(self, title: str, head: list[str], body: list[list[str]]) -> None:
        if body:
            self.sections.append(f"### {title}\n\n{markdown(head, body)}")

    def measured(self, measure: str) -> list[tuple[Row, Result]]:
        found = self.results.get(measure, {})
        return [(row, found[row.name]) for row in targets.ROWS if row.name in found]

    def costs(self, measure: str) -> None:
        newest = runs(self.results)[-1]
        body: list[list[str]] = []
        builds: Result = {}
        for row, figures in self.measured(measure):
            builds = figures["builds"]
            goal: Goal = getattr(row, measure)
            judged = worst(self.results, measure, row.name)[1]["ratio"]
            other = self.results.get("newest", {}).get(measure, {}).get(row.name, {})
            body.append(
                [row.name, *(number(figures.get(key)) for key in (MLX5, OURS, FLOOR))]
                + [beside(figures["ratio"], goal.target), spread(figures)]
                + [number(ratio, 3) for ratio in builds.values()]
                + [ceilings(self.results, row) if measure == "cycles" else ""]
                + [number(other.get(MLX5)), number(other.get(OURS))]
                + [beside(other["ratio"], goal.target) if other else ""]
                + [self.judge(f"{row.name} {measure}", judged, goal.target)[1]]
                + [f"{goal.aim:g}{' met' if judged <= goal.aim else ''}"]
                + [number(figures.get(key), 2) for key in ("control", "ratio_of_all_turns")]
                + [number(figures.get("avx512")), number(figures.get("avx512_ratio"), 2)]
                + [figures["settings"][driver] * bool(figures["tried"][2:]) for driver in DRIVERS]
            )
        head = ["Row", *DRIVERS, "Floor", "Ratio", "Spread"]
        head += [*(f"Over {Path(path).name}" for path in builds), "PCIe Mpps"]
        head += [f"{name} on {release(newest)}" for name in (*DRIVERS, "Ratio")]
        head += ["Target", "Aim", "Control", "All turns", "AVX-512", "Its ratio"]
        head += [f"{driver}'s best" for driver in DRIVERS]
        self.table(f"{measure.capitalize()} per packet", head, body)

    def candidates(self, measure: str) -> None:
        body = []
        for row, figures in self.measured(measure):
            for trial in figures["tried"]:
                cells = [trial[key] for key in ("driver", "settings", "rx_mode", "tx_mode")]
                body.append([row.name, number(trial["cost"]), *cells])
            body += [[row.name, "", "", error, "", ""] for error in figures.get("unable", [])]
        head = ["Row", "Cost", "Driver", "Settings", "Rx burst mode", "Tx burst mode"]
        self.table(f"{measure.capitalize()} at every setting", head, body)

    def bus(self) -> None:
        body = []
        for row, figures in self.measured("bus"):
            cells = [", ".join(f"{figures[d][what]:.4g}" for d in DRIVERS) for what in pcie.JUDGED]
            over = bus_excess(figures)
            self.judge(f"{row.name} bus counts above net_mlx5's", len(over), 0)
            outcome = f"MISSED: {', '.join(over)}" if over else "met"
            body.append([row.name, *cells, ceilings(self.results, row), outcome])
        head = ["Row", *map(str.capitalize, pcie.JUDGED), "PCIe Mpps", "No more than net_mlx5"]
        self.table("The bus, per packet: net_mlx5, rdmapmd", head, body)

    def floors(self) -> None:
        body = [
            [row.name, number(figures[FLOOR]), number(figures[OURS])]
            + self.judge(f"{row.name} over the floor", figures[OURS] / figures[FLOOR], target)
            for row, figures in self.measured("cycles")
            if (target := targets.OVER_FLOOR.get(row.name))
        ]
        self.table("Cycles over the floor", ["Row", "Floor", OURS, "Ratio", "Target"], body)

    def solicited(self) -> None:
        found = self.results.get("instructions", {})
        body = []
        for flagged, plain in targets.SOLICITED_AND_PLAIN:
            if flagged in found and plain in found:
                cost, usual = found[flagged][OURS], found[plain][OURS]
                cells = self.judge(f"{flagged} over {plain}", cost / usual, targets.SAME)
                body.append([plain, number(usual), number(cost), *cells])
        head = ["Row", "Clear", "Set", "Ratio", "Target"]
        self.table("rdmapmd's Rx instructions, by the CQE's solicited bit", head, body)

    def pools(self) -> None:
        body, cost = [], {}
        for row, figures in self.measured("instructions"):
            theirs, ours = (at_defaults(figures, driver) for driver in DRIVERS)
            if row.load.pools == 1 or len(row.settings) == 1 or not theirs or not ours:
                continue
            ratio, warm = ours["cost"] / theirs["cost"], ours["counts"].get("registrations", 0)
            goal = targets.HALF if row.load.pool_cache else targets.USUAL
            body.append(
                [row.title, number(theirs["cost"]), number(ours["cost"])]
                + self.judge(f"{row.name} instructions at defaults", ratio, goal.target)
                + [str(warm), self.judge(f"{row.name} registrations", warm, 0)[1]]
            )
            if not row.load.pool_cache:
                cost[row.load.pools] = ours["cost"]
        head = ["Row", *DRIVERS, "Ratio", "Target", "Registrations once warm", "Target"]
        self.table("Instructions per packet with a region for each pool (the default)", head, body)

        # With 4 pools nothing misses.
        misses = {count: cost[count] - cost[4] for count in cost if count > 4 and 4 in cost}
        body = [
            [str(count), *self.judge(f"miss with {count} pools", miss, targets.MISS_INSTRUCTIONS)]
            for count, miss in misses.items()
        ]
        self.table("Instructions per mp2mr miss", ["Pools", "Instructions", "Target"], body)

    def startup(self) -> None:
        body = []
        for key, (title, unit) in STARTUP.items() if "startup" in self.results else ():
            theirs, ours = (self.results["startup"][driver][key] for driver in DRIVERS)
            cells = self.judge(key, ours / theirs, 1)
            body.append([title, number(theirs / unit), number(ours / unit), *cells])
        self.table("Memory and start-up", ["Measure", *DRIVERS, "Ratio", "Target"], body)


def provenance(results: Result) -> str:
    machine = results["machine"]
    builds = " and on ".join(
        f"DPDK {run['machine']['dpdk']} with {run['machine']['compiler']}" for run in runs(results)
    )
    return f"Measured on {machine['cpu']} ({machine['cores']} cores),\non {builds}.\n"


def render(results: Result, verbose: bool) -> tuple[str, list[Result]]:
    """Returns the tables, and a verdict on each target."""
    report = Report(results)
    report.costs("instructions")
    report.costs("cycles")
    report.floors()
    report.solicited()
    report.pools()
    report.bus()
    report.startup()
    if verbose:
        report.candidates("instructions")
        report.candidates("cycles")
    met = sum(found["met"] for found in report.verdicts)
    summary = (
        f"{met} of {len(report.verdicts)} targets are met. {provenance(results)}"
        "These are CPU costs on a model, not rates on hardware.\n"
    )
    return "\n".join([*report.sections, summary]), report.verdicts
