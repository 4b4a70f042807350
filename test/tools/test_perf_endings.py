# SPDX-License-Identifier: BSD-3-Clause
"""How runs and searches of rdmapmd-perf end. Most of these wait for something."""

import json
import shlex
import subprocess

import pytest
from perf_setup import CPUS, EAL, sound, vdevs
from programs import PERF, SIM, on_model, run


def test_a_receiver_of_its_own_finds_the_loss_of_the_last_packet(tmp_path):
    def program(port):
        ports = ["--no-pci", f"--vdev=net_rdmapmd0,iface=sim{port}"]
        return shlex.join(map(str, [PERF, *EAL, f"--lcores=0@({CPUS})", *ports, "--", "--check"]))

    # The second live line after the sender's end shows that the receiver has polled since.
    script = f"""
        mkfifo lines
        {program(1)} --mode receive --json out >lines &
        exec <lines
        while read -r line && [ "${{line#Running}}" = "$line" ]; do :; done
        {program(0)} --mode send --count 100 --flows 3
        read -r line && read -r line
        kill $!
        cat
        wait $!
    """
    model = on_model("--cable 0:1 --fault rx-error,port=1,after=99,syndrome=1")
    run(*model, "sh", "-ec", script, cwd=tmp_path, status=1)
    (receiver,) = json.loads((tmp_path / "out").read_text())["ports"]
    assert receiver["check"] == sound(99) | {"missing": 1}


@pytest.mark.parametrize(
    ("fault", "message"),
    [("remove", "port 0: its device was removed"), ("stall", "no port has taken a packet")],
)
def test_a_count_that_cannot_be_reached_ends_the_run(command, fault, message):
    arguments = command(
        "--mode send --count 1M --rate 20k --destination 02:00:00:00:ee:00", ports=vdevs(1)
    )
    perf = arguments.index(PERF)
    script = f"""
        set -o pipefail
        "$@" | while read -r line; do
            echo "$line"
            [[ $line != Running* ]] || "$0" --inject {fault},port=0
        done
    """
    result = run(*arguments[:perf], "bash", "-c", script, SIM, *arguments[perf:], status=1)
    assert message in result.stderr
    assert "port 0 (net_rdmapmd, send)" in result.stdout


@pytest.fixture
def search(command, tmp_path):
    """A trial has 200 packets at most, which the rings hold."""

    def go(options, model="--cable 0:1", status=0):
        arguments = command(f"--search --rate 2kpps --duration 100ms {options}", model=model)
        return run(*arguments, status=status), json.loads((tmp_path / "out").read_text())["search"]

    return go


@pytest.mark.parametrize("modes", ["send,receive", "round-trip,forward"])
def test_a_search_without_loss_takes_one_trial(search, modes):
    result, found = search(f"--mode {modes}")
    (trial,) = found["trials"]
    assert (trial["asked_pps"], trial["lost"], trial["passed"]) == (2000, 0, True)
    assert 0 < found["pps"] == trial["offered_pps"] <= 2000
    assert found["limited_by"] in ("--rate", "sender")
    assert "Throughput:" in result.stdout


def test_a_search_stays_below_a_rate_that_lost_a_packet(search):
    fault = "--cable 0:1 --fault rx-error,port=1,after=0,syndrome=1"
    _, found = search("--mode send,receive --resolution 30%", fault)
    first, second, *rest = found["trials"]
    assert (first["lost"], first["passed"]) == (1, False)
    assert second["asked_pps"] == pytest.approx(first["offered_pps"] / 2)
    assert found["pps"] == max(t["offered_pps"] for t in (second, *rest)) < first["offered_pps"]


def test_a_search_ends_at_once_when_nothing_comes_back(search):
    result, found = search("--mode send,receive", model="", status=1)
    assert "no packet came back" in result.stderr
    assert (found["complete"], len(found["trials"]), "pps" in found) == (False, 1, False)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1m", 60), ("2", 2), ("250ms", 0.25), ("1h30m", 5400), ("2 min", 120), ("1k", 1000)],
)
def test_a_duration_is_read_as_people_write_it(command, text, seconds):
    arguments = [*command("--mode send,receive --search --rate 10"), "--duration", text]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        line = next(line for line in process.stdout if "Each trial" in line)
        process.terminate()
        process.stdout.read()
    assert line == f"Each trial takes {seconds} s.\n"
