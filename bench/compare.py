# SPDX-License-Identifier: BSD-3-Clause
"""Compare rdmapmd's CPU cost with net_mlx5's, on the NIC model."""

import argparse
import json
import os
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import chart
import measure
import report
from engine import EngineError, Result
from rows import ROWS

DOC = Path(__file__).resolve().parent.parent / "doc"
BEGIN, END = "<!-- Written by devtools/bench --update-doc. -->\n", "<!-- End of its output. -->\n"
NAMES = [row.name for row in ROWS] + ["startup"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="devtools/bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="names or patterns such as 'tx*' (default: all)")
    add("--list", action="store_true", help="list the rows")
    add("--only", choices=("instructions", "cycles"), help="take one measure only")
    add("--turns", type=int, default=41, help="timed turns for each driver (default: 41)")
    add("-v", "--verbose", action="store_true", help="show the cost at every setting tried")
    add("--json", type=Path, metavar="FILE", help="default: BUILD/bench/results.json")
    add("--load", type=Path, metavar="FILE", help="report on saved results; measure nothing")
    add("--update-doc", action="store_true", help="rewrite doc/performance.md's figures and chart")
    add("--strict", action="store_true", help="exit with 1 if a target is missed")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    for pattern in args.rows:
        if not any(fnmatch(name, pattern) for name in NAMES):
            parser.error(f"no row matches '{pattern}': see --list")
    if args.turns < 1:
        parser.error("--turns must be at least 1")
    if args.update_doc and (args.rows or args.only):
        parser.error("--update-doc needs every row and both measures")
    return args


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def describe_machine(build: Path) -> Result:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    comment = output_of("readelf", "--string-dump=.comment", build / "bench/rdmapmd-bench")
    compiler = re.search(r"(GCC|clang)\D*(\d+\.\d+)", comment)
    return {
        "cpu": cpu[1] if cpu else os.uname().machine,
        "cores": len(os.sched_getaffinity(0)),
        "dpdk": output_of("pkg-config", "--modversion", "libdpdk"),
        "compiler": " ".join(compiler.groups()) if compiler else "an unknown compiler",
    }


def take_measures(args: argparse.Namespace) -> Result:
    names = [name for name in NAMES if any(fnmatch(name, p) for p in args.rows or ["*"])]
    rows = [row for row in ROWS if row.name in names]
    results = {"machine": describe_machine(args.build)}
    if rows and args.only != "cycles":
        profiles = args.build / "bench/profiles"
        profiles.mkdir(exist_ok=True)
        print(f"Counting instructions; callgrind's profiles go to {profiles}", file=sys.stderr)
        results["instructions"] = measure.instructions(args.build, rows, profiles)
    if rows and args.only != "instructions":
        print("Timing; other work on this machine now adds noise", file=sys.stderr)
        results["cycles"] = measure.cycles(args.build, rows, args.turns)
    if "startup" in names:
        results["startup"] = measure.startup(args.build, repeats=min(args.turns, 9))
    return results


def update_doc(results: Result) -> None:
    if any(len(results.get(key, ())) != len(ROWS) for key in ("instructions", "cycles")):
        sys.exit("bench: --update-doc needs the results of a full run")
    page = DOC / "performance.md"
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        sys.exit(f"bench: {page} has lost the comments that mark where the figures go")
    tables, _ = report.render(results, verbose=False)
    page.write_text(f"{before}{BEGIN}\n{tables}\n{END}{after}")
    (DOC / "performance.svg").write_text(chart.draw(results))


def main() -> int:
    args = parse_arguments()
    if args.list:
        for row in ROWS:
            print(f"{row.name:21}{row.title}")
        print(f"{'startup':21}Memory per queue, and time to first packet")
        return 0
    try:
        results = json.loads(args.load.read_text()) if args.load else take_measures(args)
        tables, results["verdicts"] = report.render(results, args.verbose)
        print(tables, end="")
        if args.json or not args.load:
            output = args.json or args.build / "bench/results.json"
            output.write_text(json.dumps(results, indent=1) + "\n")
            output.with_suffix(".svg").write_text(chart.draw(results))
            print(f"Wrote {output}, and a chart beside it", file=sys.stderr)
    except (EngineError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"bench: {error}")
    if args.update_doc:
        update_doc(results)
    return int(args.strict and not all(verdict["met"] for verdict in results["verdicts"]))


if __name__ == "__main__":
    sys.exit(main())
