# SPDX-License-Identifier: BSD-3-Clause
"""Count the test cases in meson's logs.

To meson a whole cmocka or pytest program is one test, which passes even if it skipped cases.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

MESON_RESULTS = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}
CMOCKA_RESULTS = {"OK": "passed", "FAILED": "failed", "ERROR": "failed", "SKIPPED": "skipped"}
PYTEST_RESULTS = {"passed": "passed", "failed": "failed", "error": "failed", "skipped": "skipped"}


def cmocka_cases(output: str) -> Counter[str]:
    cases: Counter[str] = Counter()
    running = False
    # The summary repeats the lines of failed and skipped cases, without a RUN before them.
    for tag in re.findall(r"^\[ *([A-Z]+) *\] ", output, re.MULTILINE):
        if running and tag in CMOCKA_RESULTS:
            cases[CMOCKA_RESULTS[tag]] += 1
        running = tag == "RUN" or (running and tag not in CMOCKA_RESULTS)
    return cases


def pytest_cases(output: str) -> Counter[str]:
    cases: Counter[str] = Counter()
    for summary in re.findall(r"^=* ?(\d+ \w+(?:, \d+ \w+)*) in [\d.]+s", output, re.MULTILINE):
        for number, word in re.findall(r"(\d+) (passed|failed|error|skipped)", summary):
            cases[PYTEST_RESULTS[word]] += int(number)
    return cases


def count(result: str, output: str) -> Counter[str]:
    verdict = MESON_RESULTS.get(result, "failed")
    cases = pytest_cases(output) or cmocka_cases(output)
    # A program can fail after its last case has passed: a leak, or a violation in the model.
    if not cases or (verdict == "failed" and not cases["failed"]):
        cases[verdict] += 1
    return cases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--failed-stages", nargs="*", default=[])
    args = parser.parse_args()

    total: Counter[str] = Counter()
    for log in filter(Path.exists, args.logs):
        for test in map(json.loads, log.read_text().splitlines()):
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
