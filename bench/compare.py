# SPDX-License-Identifier: BSD-3-Clause
"""Compare rdmapmd's CPU cost with net_mlx5's, on the NIC model."""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import chart
import measure
import page
import report
from engine import EngineError, Result
from rows import LAST_LEVEL, ROWS, Row

TOP = Path(__file__).resolve().parent.parent
# The suite of Debian that has its newest DPDK.
NEWEST = "sid"
# The model has eight ports, and a row may need four of them.
MOST_BUILDS = 4
NAMES = [row.name for row in ROWS] + ["startup"]


def changes(args: argparse.Namespace) -> list[str]:
    """The options that change what a row measures."""
    given = {"--defaults": args.defaults, f"--devargs={args.devargs}": args.devargs}
    return [
        option for option, value in (given | {f"--simd={args.simd}": args.simd}).items() if value
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="devtools/bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="names or patterns such as 'tx*' (default: all)")
    add("--list", action="store_true", help="list the rows")
    add("--only", choices=("instructions", "cycles", "bus"), help="take one measure only")
    add("--turns", type=int, default=21, help="timed turns in a pass, at most (default: 21)")
    add("--defaults", action="store_true", help="try only each row's first settings")
    add("--devargs", default="", metavar="LIST", help="add these to rdmapmd's settings")
    add(
        "--against",
        type=Path,
        action="append",
        default=[],
        metavar="LIBRARY",
        help="also run this build of the driver, such as an older one; implies --defaults",
    )
    add("--simd", type=int, choices=(64, 128, 256, 512), help="EAL's vector limit for every row")
    add("--newest", action="store_true", help="also race Debian's newest DPDK, in a root")
    add("-v", "--verbose", action="store_true", help="show the cost at every setting tried")
    add("--json", type=Path, metavar="FILE", help="default: BUILD/bench/results.json")
    add("--load", type=Path, metavar="FILE", help="report on saved results; measure nothing")
    add("--update-doc", action="store_true", help="rewrite doc/performance.*; implies --defaults")
    add("--strict", action="store_true", help="exit with 1 if a target is missed")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    for pattern in args.rows:
        if not any(fnmatch(name, pattern) for name in NAMES):
            parser.error(f"no row matches '{pattern}': see --list")
    if args.turns < 1:
        parser.error("--turns must be at least 1")
    if args.update_doc and (args.rows or args.only or args.devargs or args.simd):
        parser.error("--update-doc needs every row as it is, and every measure")
    if len(args.against) > MOST_BUILDS or not all(path.is_file() for path in args.against):
        parser.error(f"--against takes the path of a librte_net_rdmapmd.so, {MOST_BUILDS} at most")
    args.defaults |= args.update_doc or bool(args.against)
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


def as_asked(row: Row, args: argparse.Namespace) -> Row:
    return replace(
        row,
        settings=row.settings[:1] if args.defaults else row.settings,
        extra=args.devargs,
        simd=args.simd or row.simd,
        builds=tuple(str(path.resolve()) for path in args.against),
    )


def race_newest(args: argparse.Namespace) -> Result:
    """Both drivers again, built on that DPDK by that suite's compiler."""
    print(f"Once more, in a root of Debian {NEWEST}", file=sys.stderr)
    options = [
        *changes(args),
        f"--turns={args.turns}",
        *([f"--only={args.only}"] * bool(args.only)),
    ]
    command = [str(TOP / "devtools/in-root"), NEWEST, "devtools/bench", *options, *args.rows]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != 0:
        raise EngineError(f"the run on Debian {NEWEST} failed")
    results: Result = json.loads((TOP / f"build-{NEWEST}/bench/results.json").read_text())
    return results


def take_measures(args: argparse.Namespace) -> Result:
    names = [name for name in NAMES if any(fnmatch(name, p) for p in args.rows or ["*"])]
    rows = [as_asked(row, args) for row in ROWS if row.name in names]
    results = {"machine": describe_machine(args.build)}
    if not measure.cpu_has("cldemote") and any(row.load.cache == LAST_LEVEL for row in rows):
        print(
            "This CPU has no CLDEMOTE, so the last-level-cache rows are left out", file=sys.stderr
        )
        rows = [row for row in rows if row.load.cache != LAST_LEVEL]
    if rows and args.only in (None, "bus"):
        results["bus"] = measure.bus(args.build, rows)
    if rows and args.only in (None, "instructions"):
        profiles = args.build / "bench/profiles"
        profiles.mkdir(exist_ok=True)
        print(f"Counting instructions; callgrind's profiles go to {profiles}", file=sys.stderr)
        results["instructions"] = measure.instructions(args.build, rows, profiles)
    if rows and args.only in (None, "cycles"):
        print("Timing", file=sys.stderr)
        results["cycles"] = measure.cycles(args.build, rows, args.turns)
    if "startup" in names:
        results["startup"] = measure.startup(args.build, repeats=min(args.turns, 9))
    return results


def main() -> int:
    args = parse_arguments()
    if args.list:
        for row in ROWS:
            print(f"{row.name:24}{row.title}")
        print(f"{'startup':24}Memory per queue, and time to first packet")
        return 0
    try:
        results = json.loads(args.load.read_text()) if args.load else take_measures(args)
        output = args.json or args.build / "bench/results.json"
        if args.newest:
            # What is measured so far survives a failure there, and --load can resume from it.
            if not args.load:
                output.write_text(json.dumps(results, indent=1) + "\n")
            results["newest"] = race_newest(args)
        tables, results["verdicts"] = report.render(results, args.verbose)
        print(tables, end="")
        if args.json or args.newest or not args.load:
            output.write_text(json.dumps(results, indent=1) + "\n")
            output.with_suffix(".svg").write_text(chart.draw(results, ROWS))
            print(f"Wrote {output}, and a chart beside it", file=sys.stderr)
        if args.update_doc:
            page.update(results)
    except (EngineError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"bench: {error}")
    return int(args.strict and not all(verdict["met"] for verdict in results["verdicts"]))


if __name__ == "__main__":
    sys.exit(main())
