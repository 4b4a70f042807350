# SPDX-License-Identifier: BSD-3-Clause

import json
import os
import re
import signal
import subprocess

import pytest
from perf_setup import CPUS, EAL, sound, vdevs
from programs import PERF, SOURCE, beside_the_kernel, run

IMIX_BYTES = 7 * 60 + 4 * 590 + 1514


@pytest.fixture
def perf(command, tmp_path):
    """A count below the ring's size cannot overflow it, however the threads are scheduled."""

    def go(options, status=0, **setup):
        run(*command(options, **setup), status=status)
        return json.loads((tmp_path / "out").read_text())["ports"]

    return go


@pytest.mark.parametrize(
    ("options", "lcores", "size"),
    [
        ("", "0", 60),
        ("--size 1514 --burst 5", "0,1", 1514),
        ("--size 9000", "0", 9000),
        ("--size imix --flows 5 --pools 20", "0", IMIX_BYTES / 12),
        ("--queues 3 --flows 100", "0-2", 60),
    ],
)
def test_every_packet_sent_is_received_and_checked(perf, options, lcores, size):
    sender, receiver = perf(f"--mode send,receive --count 600 --check {options}", lcores=lcores)
    assert (sender["tx"]["packets"], sender["tx"]["bytes"]) == (600, round(600 * size))
    assert (receiver["rx"]["packets"], receiver["rx"]["bytes"]) == (600, round(600 * size))
    assert receiver["check"] == sound(600)
    assert receiver["drops"] == 0
    assert sender["cycles_per_packet"] > 0


def test_it_drives_net_mlx5_too(perf):
    ports = ["-a", "0000:af:00.0,dv_flow_en=0", "--vdev=net_rdmapmd1,iface=sim1"]
    # net_mlx5 leaves allocations behind.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASAN_OPTIONS", "detect_leaks=0")
        sender, receiver = perf("--mode send,receive --count 500 --check", ports=ports)
    assert (sender["driver"], receiver["driver"]) == ("mlx5_pci", "net_rdmapmd")
    assert receiver["check"] == sound(500)


def test_forwarding_passes_packets_between_two_ports(perf):
    ports = perf(
        "--mode send,forward,forward,receive --count 500 --check",
        model="--ports 4 --cable 0:1 --cable 2:3",
        ports=vdevs(4),
    )
    assert ports[1]["rx"]["packets"] == ports[1]["tx"]["packets"] == 500
    assert ports[3]["check"] == sound(500)


@pytest.mark.parametrize("options", ["", "--rate 5k --queues 2 --flows 16"])
def test_round_trips_give_ordered_percentiles(perf, options):
    sender, _ = perf(f"--mode round-trip,forward --count 100 --check {options}")
    assert sender["check"] == sound(100)
    latency = [sender["latency_us"][key] for key in ("min", "p50", "p90", "p99", "p99.9", "max")]
    assert latency == sorted(latency)
    assert 0 < latency[0] < latency[-1]


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        ("corrupt,port=0,after=10", {"checked": 100, "corrupt": 1, "missing": 1}),
        ("rx-error,port=1,after=10,syndrome=1", {"checked": 99, "missing": 1}),
    ],
)
def test_check_finds_what_the_model_breaks(perf, fault, found):
    model = f"--cable 0:1 --fault {fault}"
    _, receiver = perf("--mode send,receive --count 100 --check", model=model, status=1)
    assert receiver["check"] == sound(0) | found


@pytest.mark.parametrize("after", [0, 99])
def test_check_finds_the_loss_of_the_first_or_last_packet(perf, after):
    model = f"--cable 0:1 --fault rx-error,port=1,after={after},syndrome=1"
    _, receiver = perf("--mode send,receive --count 100 --check", model=model, status=1)
    assert receiver["check"] == sound(99) | {"missing": 1}


def test_pools_fill_many_rings_that_the_driver_rounds_up(perf):
    options = "--mode send,receive --count 600 --queues 4 --descriptors 1025 --pools 4 --check"
    assert perf(options)[1]["check"] == sound(600)


def test_the_manuals_example_for_the_model_passes():
    (example,) = re.findall(r"(?s)\n(rdmapmd-sim .*?)```", (SOURCE / "doc/perf.md").read_text())
    env = os.environ | {"PATH": f"{PERF.parent}:{os.environ['PATH']}"}
    assert "checked 20000: 0 missing" in run("sh", "-c", example, env=env).stdout


def test_version():
    assert re.fullmatch(r"rdmapmd-perf \d+\.\d+\.\d+\n", run(PERF, "--version").stdout)


def test_check_fails_when_nothing_arrives(perf):
    _, receiver = perf("--mode send,receive --count 10 --check", model="", status=1)
    assert receiver["check"] == sound(0)


@pytest.mark.parametrize(
    ("options", "status", "frames", "message"),
    [
        ("--mode send --count 10", 0, 10, "sent 10 "),
        ("--mode receive --duration 0.2", 1, 1, "no packet arrived"),
        ("--mode forward --duration 0.2", 1, 0, "no packet arrived"),
        ("--mode round-trip --count 5", 1, 5, "no packet came back"),
    ],
)
def test_without_a_peer_it_spares_the_kernel_and_the_network_and_does_not_pass(
    options, status, frames, message
):
    perf = [PERF, *EAL, f"--lcores=0@({CPUS})", *vdevs(1), "--", *options.split()]
    on_wire, output = beside_the_kernel("", *perf, status=status)
    assert on_wire == frames
    assert message in output


def test_with_all_traffic_it_counts_the_frames_of_other_programs():
    ports = ["--no-pci", "--vdev=net_rdmapmd0,iface=sim0,copy=1"]
    options = ["--mode", "receive", "--all-traffic", "--count", "5"]
    beside_the_kernel("", PERF, *EAL, f"--lcores=0@({CPUS})", *ports, "--", *options)


def test_the_rate_is_never_exceeded(command, tmp_path):
    run(*command("--mode send,receive --rate 1k --duration 0.3"))
    summary = json.loads((tmp_path / "out").read_text())
    assert summary["seconds"] >= 0.3
    assert 0 < summary["ports"][0]["tx"]["packets"] <= 1000 * summary["seconds"] + 1


def test_live_lines_appear_and_an_interrupt_ends_with_a_summary(command, tmp_path):
    arguments = command("--mode send,receive --rate 1k --duration 200")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        live = next(line for line in process.stdout if "Mpps" in line)
        process.send_signal(signal.SIGINT)
        rest = process.stdout.read()
    assert process.returncode == 0
    assert re.match(r" +\d+ s  port 0 .*Gbit/s.*drops 0 .*cycles/packet", live)
    assert "port 1 (net_rdmapmd, receive): received" in rest
    assert json.loads((tmp_path / "out").read_text())["seconds"] < 200


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("", 2, "--mode is required"),
        ("--mode sned", 2, "no mode 'sned'"),
        ("--mode send --size 59", 2, "--size takes a number from 60 to 9600"),
        ("--mode send --rate fast", 2, "--rate takes a number"),
        ("--mode send --rate nan", 2, "--rate takes a number"),
        ("--mode send --duration 1h30", 2, "--duration takes a time"),
        ("--mode send --duration 5x", 2, "--duration takes a time"),
        ("--mode send --loss 1", 2, "are for --search"),
        ("--mode send --search --count 5", 2, "not by --count"),
        ("--mode send --search --rate 1k", 2, "must see its packets again"),
        ("--mode send --queues 1.5", 2, "whole number"),
        ("--mode send --queues 4 --flows 2", 2, "at least 4 flows"),
        ("--mode send --destination 02:00", 2, "MAC address"),
        ("--mode send --no-pci", 2, "before '--'"),
        ("--mode send,send,send", 1, "3 mode(s) but 2 port(s)"),
        ("--mode send", 2, "Give --destination"),
        ("--mode send --rate 1001", 2, "Give --destination"),
        ("--mode send --count 1001 --duration 1", 2, "Give --destination"),
        ("--mode send --count 1 --descriptors 32768 --queues 4", 1, "more memory"),
        ("--mode send --json /nonexistent/out", 1, "cannot write /nonexistent/out"),
    ],
)
def test_bad_input_is_named(command, options, status, message):
    assert message in run(*command(options), status=status).stderr
