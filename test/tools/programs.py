# SPDX-License-Identifier: BSD-3-Clause
"""Where the programs are, and how to run them."""

import os
import subprocess
from pathlib import Path

SOURCE = Path(os.environ["RDMAPMD_SOURCE"])
BUILD = Path(os.environ["RDMAPMD_BUILD"])
SIM, DOCTOR, PERF = (BUILD / f"app/rdmapmd-{name}" for name in ("sim", "doctor", "perf"))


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
