# SPDX-License-Identifier: BSD-3-Clause
"""Judges the figures against their targets, and lays them out as Markdown tables."""

import math
from dataclasses import dataclass, field

import rows as targets
from engine import Result
from measure import DRIVERS, FLOOR, MLX5, OURS

BUS_COUNTS = {
    "doorbells": ("doorbells",),
    "completions": ("rx_completions", "tx_completions"),
    "completion bytes": ("rx_completion_bytes", "tx_completion_bytes"),
    "descriptor bytes": ("rx_descriptor_bytes", "tx_descriptor_bytes"),
}
STARTUP = {
    "rx_queue_bytes": ("Memory per Rx queue, KiB", 1024),
    "tx_queue_bytes": ("Memory per Tx queue, KiB", 1024),
    "first_packet_ms": ("Probe to first packet forwarded, ms", 1),
    "first_packet_commands": ("Verbs commands until then", 1),
}


def number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def per_packet(trial: Result, names: tuple[str, ...]) -> float:
    return float(sum(trial["counts"].get(name, 0) for name in names) / trial["counts"]["packets"])


def at_defaults(figures: Result, driver: str) -> Result:
    trials: list[Result] = figures["tried"]
    return next(t for t in trials if t["driver"] == driver and not t["settings"])


@dataclass
class Report:
    results: Result
    sections: list[str] = field(default_factory=list)
    verdicts: list[Result] = field(default_factory=list)

    def judge(self, what: str, value: float, target: float) -> list[str]:
        """Returns two cells: the value, and the target with its verdict."""
        met = value <= target
        self.verdicts.append({"what": what, "value": value, "target": target, "met": met})
        digits = 2 if met or round(value, 2) > target else 4
        return [number(value, digits), f"{target:.1f} {'met' if met else 'MISSED'}"]

    def table(self, title: str, head: list[str], body: list[list[str]]) -> None:
        if not body:
            return
        used = [i for i in range(len(head)) if any(line[i] for line in body)]
        lines = [[line[i] for i in used] for line in (head, *body)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        text = "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)
        self.sections.append(f"### {title}\n\n{text}")

    def measured(self, measure: str) -> list[tuple[targets.Row, Result]]:
        found = self.results.get(measure, {})
        return [(row, found[row.name]) for row in targets.ROWS if row.name in found]

    def costs(self, measure: str, headline_target: float) -> None:
        body = []
        for row, figures in self.measured(measure):
            target = headline_target if row.headline else targets.OTHER
            body.append(
                [row.title, *(number(figures.get(key)) for key in (MLX5, OURS, FLOOR))]
                + self.judge(f"{row.name} {measure}", figures["ratio"], target)
                + [number(figures.get("avx512")), number(figures.get("avx512_ratio"), 2)]
                + [number(figures.get("control"), 2)]
                + [figures["settings"][driver] for driver in DRIVERS]
            )
        head = ["Row", *DRIVERS, "Floor", "Ratio", "Target", "AVX-512", "Its ratio", "Control"]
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
        for row, figures in self.measured("cycles") or self.measured("instructions"):
            for what, names in BUS_COUNTS.items() if len(row.settings) == 1 else ():
                theirs, ours = (per_packet(trial, names) for trial in figures["tried"])
                if theirs or ours:
                    ratio = ours / theirs if theirs else math.inf
                    verdict = self.judge(f"{row.name} {what}", ratio, targets.OTHER)
                    body.append([row.title, what, number(theirs, 3), number(ours, 3), *verdict])
        head = ["Row", "Count", *DRIVERS, "Ratio", "Target"]
        self.table("The model's counts per packet, at equal settings", head, body)

    def pools(self) -> None:
        body, cost = [], {}
        for row, figures in self.measured("instructions"):
            if row.load.pools == 1:
                continue
            theirs, ours = (at_defaults(figures, driver) for driver in DRIVERS)
            ratio, warm = ours["cost"] / theirs["cost"], ours["counts"].get("registrations", 0)
            target = targets.POOL_INSTRUCTIONS if row.load.pool_cache else targets.OTHER
            body.append(
                [row.title, number(theirs["cost"]), number(ours["cost"])]
                + self.judge(f"{row.name} instructions at defaults", ratio, target)
                + [str(warm), self.judge(f"{row.name} registrations", warm, 0)[1].replace(".0", "")]
            )
            if not row.load.pool_cache:
                cost[row.load.pools] = ours["cost"]
        head = ["Row", *DRIVERS, "Ratio", "Target", "Registrations once warm", "Target"]
        self.table("Instructions per packet with a region for each pool (the default)", head, body)

        if {4, 100, 1000} <= cost.keys():
            few, many = cost[100] - cost[4], cost[1000] - cost[4]
            verdict = self.judge("miss growth", many / few, math.log(1000) / math.log(100))
            head = ["100 pools", "1000 pools", "Ratio", "Target (the logarithm's ratio)"]
            self.table("Instructions per mp2mr miss", head, [[number(few), number(many), *verdict]])

    def startup(self) -> None:
        body = []
        for key, (title, unit) in STARTUP.items() if "startup" in self.results else ():
            theirs, ours = (self.results["startup"][driver][key] for driver in DRIVERS)
            verdict = self.judge(key, ours / theirs, targets.OTHER)
            body.append([title, number(theirs / unit), number(ours / unit), *verdict])
        self.table("Memory and start-up", ["Measure", *DRIVERS, "Ratio", "Target"], body)


def render(results: Result, verbose: bool) -> tuple[str, list[Result]]:
    """Returns the tables, and a verdict on each target."""
    report = Report(results)
    report.costs("instructions", targets.HEADLINE_INSTRUCTIONS)
    report.costs("cycles", targets.HEADLINE_CYCLES)
    report.pools()
    report.bus()
    report.startup()
    if verbose:
        report.candidates("instructions")
        report.candidates("cycles")
    machine = results["machine"]
    met = sum(verdict["met"] for verdict in report.verdicts)
    summary = (
        f"{met} of {len(report.verdicts)} targets are met. Measured on {machine['cpu']} "
        f"({machine['cores']} cores),\nwith DPDK {machine['dpdk']} and {machine['compiler']}. "
        "These are CPU costs on a model, not rates on hardware.\n"
    )
    return "\n".join([*report.sections, summary]), report.verdicts
