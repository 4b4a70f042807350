# SPDX-License-Identifier: BSD-3-Clause
"""Count the test cases in meson's logs.

Meson's own summary counts programs, and one passes even if it skipped cases.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

MESON_RESULTS = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}


def count(result: str, output: str) -> Counter[str]:
    verdict = MESON_RESULTS.get(result, "failed")
    cases = Counter(
        "failed" if negation else "skipped" if skip else "passed"
        for negation, skip in re.findall(r"^(not )?ok \d+ [^#\n]*(# SKIP)?", output, re.MULTILINE)
    )
    # A program that ran out of time has reported no failure.
    if not cases or (verdict == "failed" and not cases["failed"]):
        cases[verdict] += 1
    return cases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--failed-stages", nargs="*", default=[])
    args = parser.parse_args()

    total: Counter[str] = Counter()
    for log in args.logs:
        tests = log.read_text().splitlines() if log.exists() else []
        if not tests:
            print(f"{log.parts[0]}: no test ran")
            total["failed"] += 1
        for test in map(json.loads, tests):
            cases = count(test["result"], test.get("stdout", ""))
            if cases["skipped"]:
                print(f"{log.parts[0]}: {test['name']}: {cases['skipped']} skipped")
            total += cases
    if args.failed_stages:
        print("Failed stages:", *args.failed_stages)
    failed = max(total["failed"], len(args.failed_stages))
    print(f"{total['passed']} passed, {failed} failed, {total['skipped']} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
