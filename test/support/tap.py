#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Run a cmocka or pytest program, and report each of its cases to meson as TAP.

cmocka's own TAP calls a skipped case "not ok" before version 1.1.6, and pytest has none.
"""

import re
import subprocess
import sys

EXIT_SKIPPED = 77
CMOCKA = re.compile(r"\[ *(RUN|OK|FAILED|ERROR|SKIPPED) *\] (?!---)(.*)")
PYTEST = re.compile(r"(PASSED|FAILED|ERROR|SKIPPED) (?:\[(\d+)\] )?(\S+\.py\b.*)")


def cases_of(lines):
    """Yield each case's verdict and name. Other lines go to stderr, which meson shows."""
    running = False
    for line in map(str.rstrip, lines):
        # cmocka's summary repeats the lines of failed and skipped cases, without a RUN before them.
        if (case := CMOCKA.search(line)) and running and case[1] != "RUN":
            running = False
            yield case[1], case[2]
        elif summary := PYTEST.match(line):
            yield from [(summary[1], summary[3])] * int(summary[2] or 1)
        else:
            running |= bool(case) and case[1] == "RUN"
            print(line, file=sys.stderr, flush=True)


def main():
    count = 0
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, errors="replace") as program:
        for count, (verdict, name) in enumerate(cases_of(program.stdout), 1):
            result = "not ok" if verdict in ("FAILED", "ERROR") else "ok"
            skip = " # SKIP" if verdict == "SKIPPED" else ""
            print(f"{result} {count} {name.replace('#', '')}{skip}", flush=True)
    if program.returncode == EXIT_SKIPPED and count == 0:
        print("1..0 # SKIP")
        return 0
    # A program can fail after its last case has passed: a leak, or a violation in the model.
    if program.returncode != 0 or count == 0:
        count += 1
        print(f"not ok {count} {count - 1} cases ran, and the exit status is {program.returncode}")
    print(f"1..{count}")
    return int(program.returncode != 0)


if __name__ == "__main__":
    sys.exit(main())
