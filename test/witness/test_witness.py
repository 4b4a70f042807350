# SPDX-License-Identifier: BSD-3-Clause
"""Holds doc/witness.md to the model's records of the driver and of net_mlx5."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from witness import edits

TESTS = Path(os.environ["RDMAPMD_BUILD"], "test")
MANUAL = Path(os.environ["RDMAPMD_SOURCE"], "doc/witness.md")
EXIT_SKIPPED = 77
MODELS = {
    "cx4": ["--nic=cx4", "--uverbs=write"],
    "cx5": ["--nic=cx5", "--uverbs=ioctl"],
}
DRIVER_RUNS = [
    *((model, program) for model in MODELS for program in ("tx-offloads", "ethdev-queues")),
    *(("cx5", f"flow-{topic}") for topic in ("filters", "rules", "rss", "sharing")),
    *(("cx5", f"flow-{topic}") for topic in ("matching", "vlans", "edits", "groups")),
    *(("cx5", program) for program in ("ethdev-info", "rx-offloads", "mem-memory")),
    *(("cx5", program) for program in ("bursts-faults", "bursts-variants")),
    ("cx5", "tx-tunnels *Geneve*"),
    ("cx5", "rx-completions end_padding*"),
]
NET_MLX5_RUNS = [(model, "parity-traffic") for model in MODELS] + [("cx5", "tx-tunnels *net_mlx5*")]


def record(directory, runs, *options, **environment):
    """The names of all the commands and formats that the runs use."""

    def run(number):
        model, command = runs[number]
        program, *cases = command.split()
        report = directory / f"{number}.json"
        result = subprocess.run(
            [
                os.environ["RDMAPMD_SIM"],
                *MODELS[model],
                *options,
                "--report",
                report,
                "--",
                TESTS / program,
                *cases,
            ],
            env=os.environ | environment | {"MODEL": model},
            timeout=240,
        )
        if result.returncode == EXIT_SKIPPED:
            pytest.skip("this DPDK was built without net_mlx5")
        result.check_returncode()
        return json.loads(report.read_text())["used"].keys()

    with ThreadPoolExecutor(2) as pool:
        return set().union(*pool.map(run, range(len(runs))))


def listed():
    """The names of commands and formats in the manual."""
    kinds = "command|cq|wq|qp|send|receive|flow|matcher|rewrite|reformat"
    return set(re.findall(rf"`((?:{kinds})\.[\w.-]+)`", MANUAL.read_text()))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """What play.py printed with the driver, and the names of what it used."""
    directory = tmp_path_factory.mktemp("played")
    edits.save(directory / "cases.json")
    command = [os.environ["RDMAPMD_SIM"], "--nic=cx7", "--report=report", "--", sys.executable]
    command += [Path(__file__).with_name("play.py"), "--cases=cases.json", "--iova-mode=va"]
    command += ["--no-pci", "-d", os.environ["RDMAPMD_DRIVER"]]
    command += [f"--vdev=net_rdmapmd{port},iface=sim{port}" for port in (0, 1)]
    output = subprocess.check_output(command, cwd=directory, text=True, timeout=400)
    return output, json.loads((directory / "report").read_text())["used"].keys()


@pytest.fixture(scope="module")
def driver(tmp_path_factory, played):
    return record(tmp_path_factory.mktemp("driver"), DRIVER_RUNS) | played[1]


@pytest.fixture(scope="module")
def net_mlx5(tmp_path_factory):
    directory = tmp_path_factory.mktemp("net_mlx5")
    return record(directory, NET_MLX5_RUNS, "--uverbs=ioctl", ONLY_NET_MLX5="1")


def test_rules_edit_frames_as_scapy_does_and_timed_frames_wait(played):
    """test/kernel holds net_mlx5 to the same cases."""
    edits.check(played[0])


def test_the_manual_names_exactly_what_net_mlx5_does_not_use(driver, net_mlx5):
    assert driver - net_mlx5 == listed()
