# SPDX-License-Identifier: BSD-3-Clause
"""Where the programs are, and how to run them."""

import json
import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(os.environ["RDMAPMD_SOURCE"])
BUILD = Path(os.environ["RDMAPMD_BUILD"])
SIM, DOCTOR, PERF = (BUILD / f"app/rdmapmd-{name}" for name in ("sim", "doctor", "perf"))
SECTIONS = ("self_test", "assumptions", "soak", "rates")


def run(*command, status=0, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=240, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def on_model(options=""):
    return [SIM, *options.split(), "--"]


def after(shell_commands):
    """Runs the rest of the command line once these have succeeded."""
    script = f'(export ASAN_OPTIONS=detect_leaks=0; {shell_commands}); exec "$@"'
    return ["sh", "-ec", script, "sh"]


def doctor(model, *arguments, status, setup=(), **options):
    command = [*on_model(model), *setup, DOCTOR, "--json", *arguments]
    report = json.loads(run(*command, status=status, **options).stdout)
    assert report["ready"] == (status == 0)
    return report


def checks(report):
    sections = [report.get(key, {"checks": []}) for key in SECTIONS]
    subjects = [report["host"], *report["programs"], *report["ports"], *sections]
    return {check["name"]: check for subject in subjects for check in subject["checks"]}


def failures(report):
    return {name: check for name, check in checks(report).items() if check["status"] == "fail"}


# Runs its arguments while frames for the kernel come from the wire, and fails if one is lost.
# It prints their number, and how many frames went the other way for a switch to pass on: it drops
# those that are addressed to their sender.
KERNEL_TRAFFIC = """
import itertools, socket, subprocess, sys, time
from stock.frames import BROADCAST, EXPERIMENTAL, plain
wire, kernel = (socket.socket(socket.AF_PACKET, socket.SOCK_RAW) for _ in range(2))
wire.bind(("wire0", 3))
wire.setblocking(False)
kernel.bind(("sim0", EXPERIMENTAL))
kernel.settimeout(30)
program = subprocess.Popen(sys.argv[1:], stdout=sys.stderr)
sent = 0
for number in itertools.count():
    time.sleep(0.005)
    frame = plain(dst=BROADCAST if number % 5 == 0 else None, seed=number)
    wire.send(frame)
    assert kernel.recv(100) == frame
    ended = program.poll() is not None
    try:
        while frame := wire.recv(100):
            sent += frame[:6] != frame[6:12]
    except BlockingIOError:
        pass
    if ended:
        print(number, sent)
        sys.exit(program.returncode)
"""


def beside_the_kernel(model, *command, **options):
    """Returns how many frames the command put on the wire, and its output."""
    route = after("ip addr add 192.0.2.2/24 dev sim0; ip route add default via 192.0.2.1")
    python = ["env", "ASAN_OPTIONS=detect_leaks=0", sys.executable, "-c", KERNEL_TRAFFIC]
    result = run(*on_model(model), *route, *python, *command, **options)
    for_kernel, on_wire = map(int, result.stdout.split())
    assert for_kernel > 2
    return on_wire, result.stderr
