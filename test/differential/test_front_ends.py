# SPDX-License-Identifier: BSD-3-Clause
"""The same random rules and frames, on the preloaded front end and under a real kernel.

Where the two differ, the kernel is right. RDMAPMD_SEED, RDMAPMD_ROUNDS and RDMAPMD_KERNEL choose
other runs.
"""

import os
import platform
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pytest

SIM = os.environ["RDMAPMD_SIM"]
TESTS = Path(os.environ["RDMAPMD_BUILD"], "test")
TRANSCRIPT = TESTS / "differential/transcript"
# The model's own tests of these topics must hold under the kernel too. They share its boot.
SHARED_TESTS = [TESTS / "model/test_edits", TESTS / "model/test_timing"]
SEED = os.environ.get("RDMAPMD_SEED", "1")
ROUNDS = int(os.environ.get("RDMAPMD_ROUNDS", "100"))
KERNEL = os.environ.get("RDMAPMD_KERNEL", "default")


def rounds_on(*options: str, first: Sequence[Path] = ()) -> list[list[str]]:
    steps = [f"{shlex.quote(str(program))} >&2" for program in first]
    steps += [shlex.join([str(TRANSCRIPT), SEED, str(ROUNDS)])]
    command = [SIM, "--ports=1", "--nic=cx7", *options, "--", "sh", "-ec", "\n".join(steps)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    rounds = [text.splitlines() for text in done.stdout.split("seed ")[1:]]
    assert len(rounds) == ROUNDS
    return rounds


@pytest.fixture(scope="module")
def preloaded() -> list[list[str]]:
    return rounds_on()


def test_the_rounds_reach_refusals_copies_tags_and_misses(preloaded: list[list[str]]) -> None:
    lines = [line for lines in preloaded for line in lines]
    answers = {line.split()[-1] for line in lines if line.startswith("rule")}
    assert {"made", "EINVAL", "EEXIST", "ENOMEM", "EOPNOTSUPP"} <= answers
    frames = [line for line in lines if line.startswith("frame")]
    assert {0, 1, 2} <= {line.count("[to") for line in frames}
    assert any("tag=2" in line for line in frames)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="--kernel needs x86-64")
def test_both_front_ends_give_the_same_answers_and_completions(preloaded: list[list[str]]) -> None:
    under_kernel = rounds_on("--kernel", KERNEL, first=SHARED_TESTS)
    for modelled, real in zip(preloaded, under_kernel, strict=True):
        for at, (ours, theirs) in enumerate(zip(modelled, real, strict=True)):
            rules = (line for line in modelled[:at] if line.startswith("rule"))
            assert ours == theirs, "\n".join([f"seed {modelled[0]}, after", *rules])
