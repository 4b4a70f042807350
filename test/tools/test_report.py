# SPDX-License-Identifier: BSD-3-Clause
"""The doctor's trials: --self-test, --trial and --report."""

import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from programs import (
    DOCTOR,
    SOURCE,
    after,
    beside_the_kernel,
    checks,
    doctor,
    failures,
    on_model,
    run,
)

# For each of the model's quirks: the trial that it breaks, and words of the feature to avoid.
BROKEN = {
    "silent-nop": ("nop", "rte_eth_tx_done_cleanup"),
    "no-error-flush": ("sq-flush", "stopping a Tx queue"),
    "stuck-sq-error": ("sq-recovery", "Tx queue's reset"),
    "stuck-wq-error": ("rq-recovery", "Rx queue's reset"),
    "dead-stopped-wq": ("rq-stop", "rte_eth_dev_rx_queue_stop"),
    "fixed-vlan-strip": ("late-vlan-strip", "VLAN stripping"),
    "strict-software-parser": ("long-l2", "l2_len"),
    "ignored-rate": ("rate-limit", "rte_eth_set_queue_rate_limit"),
    "dont-trap-traps": ("dont-trap", "copy=1"),
    "reversed-groups": ("copy-order", "copy=1"),
    "multicast-last": ("multicast-priority", "multicast"),
    "blind-vxlan-gpe": ("vxlan-gpe", "vxlan_gpe"),
    "blind-mpls": ("mpls", "mpls"),
    "blind-second-vlan": ("second-vlan", "second vlan"),
    "blind-no-vlan": ("no-vlan", "has_vlan 0"),
    "whole-pair-hash": ("half-hash", "SRC_ONLY"),
    "no-spi-hash": ("esp-hash", "RTE_ETH_RSS_ESP"),
    "miss-drops": ("default-miss", "send_to_kernel"),
    "blind-ip-in-ip": ("ip-in-ip", "IP item"),
    "blind-esp-in-udp": ("esp-in-udp", "esp item"),
    "skipped-copy": ("field-copy", "modify_field"),
    "blind-source-sqn": ("source-sqn", "egress rules"),
    "wait-other-clock": ("wait-clock", "SEND_ON_TIMESTAMP"),
}

SECRETS = [
    "0c:42:a1:a4:8a:7c",
    "0C-42-A1-A4-8A-7D",
    "0c42a1a48a7e",
    "0c42:a103:00a4:8a7f",
    "198.51.100.77",
    "fe80::e42:a1ff:fea4:8a80",
    "2001:db8:0:1:2:3:4:8a81",
    "MT2116X09299",
    "XK77QZ",
    f"{socket.gethostname().split('.')[0]}.lab.example",
]
KERNEL_LOG = f"""\
[    1.1] mlx5_core 0000:af:00.0: firmware version: 28.39.1002
[    1.2] usb 1-1: new device
[    1.3] mlx5_core 0000:af:00.0 enx{SECRETS[2]}: mac={SECRETS[0]}, {SECRETS[1]} guid {SECRETS[3]}
[    1.4] mlx5_ib: ::ffff:{SECRETS[4]} to [{SECRETS[5]}]:22 and {SECRETS[6]}.
[    1.5] mlx5_core: board {SECRETS[7]}, Serial Number: {SECRETS[8]} on {SECRETS[9]}
"""


def with_dmesg(folder, script):
    (folder / "dmesg").write_text(f"#!/bin/sh\n{script}")
    (folder / "dmesg").chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """One whole report, on an interface that carries the default route and the kernel's traffic."""
    folder = tmp_path_factory.mktemp("report")
    model = "--nic cx7 --only-caps net_raw,ipc_lock,net_admin --quirk own-address-loopback"
    command = [DOCTOR, "--report", folder / "report", "--duration", "0.2", "sim0"]
    env = with_dmesg(folder, f"cat <<'END'\n{KERNEL_LOG}END\n")
    on_wire, output = beside_the_kernel(model, *command, env=env)
    return (folder / "report").read_text(), on_wire, output


def lines_of(report, status):
    return dict(re.findall(rf"(?m)^  {status} +([^:]+): (.*)", report))


def test_on_a_sound_nic_every_trial_that_one_port_can_make_passes(full):
    passed = lines_of(full[0], "ok")
    flags = Path("/proc/cpuinfo").read_text().split()
    variants = (
        ["scalar", "SIMD 128"]
        + ["SIMD 256"] * ("avx2" in flags)
        + ["SIMD 512"] * ("avx512vbmi" in flags)
    )
    for variant in variants:
        assert {f"{variant}, {trial}" for trial in ("defaults", "TSO", "VLAN")} <= set(passed)
    if "SIMD 256" in variants:
        assert "AVX2" in passed["SIMD 256, defaults"]
    assert "AVX" not in passed["scalar, defaults"]
    assert {trial for trial, _ in BROKEN.values()} <= set(passed)
    assert "every byte and mbuf came back" in passed["soak"]
    for driver in ("rdmapmd", "net_mlx5"):
        assert "Mpps" in passed[f"{driver}, small frames"]
        assert "Mpps" in passed[f"{driver}, full frames"]
    assert list(lines_of(full[0], "skip")) == ["vport-tag"]


def test_each_assumption_that_the_manual_lists_without_a_witness_is_broken_by_a_test():
    table = (SOURCE / "doc/witness.md").read_text().split("| Trial |")[1].split("\n\n")[0]
    listed = re.findall(r"`([^`]+)`", "".join(re.findall(r"(?m)^\|[^|]*", table)))
    assert len(listed) > 10
    assert set(listed) <= {trial for trial, _ in BROKEN.values()} | {"vport-tag"}


def test_the_report_spares_the_network_and_shows_its_progress(full):
    _, on_wire, output = full
    assert on_wire == 1  # The multicast frame, which no bridge forwards.
    assert re.search(r"\[\d+/\d+\] soak\n", output)


def test_the_report_describes_the_machine_and_masks_what_names_it(full):
    report = full[0]
    for fact in ("15b3:1021", "firmware version: 28.39.1002", "0000:af:00.0", "GT/s x16"):
        assert fact in report
    assert re.search(r"DPDK \d+\.\d+.*Linux \d.*\n.*rdma-core: \d+\.\d", report)
    assert "the default route via <address>" in report
    assert "usb" not in report
    for secret in [*SECRETS, "192.0.2", "8a7", "8a8", ".100.", "example"]:
        assert secret not in report


@pytest.fixture(scope="module")
def broken():
    """Several of these wait for something that never comes, so they run together."""

    def attempt(quirk):
        trial = BROKEN[quirk][0]
        return doctor(f"--nic cx7 --quirk {quirk}", "--trial", trial, "sim0", status=1)

    with ThreadPoolExecutor(4) as pool:
        yield {quirk: pool.submit(attempt, quirk) for quirk in BROKEN}


@pytest.mark.parametrize("quirk", BROKEN)
def test_a_broken_assumption_fails_its_trial_and_names_the_feature_to_avoid(broken, quirk):
    trial, feature = BROKEN[quirk]
    ((name, check),) = failures(broken[quirk].result()).items()
    assert name == trial
    assert feature in check["avoid"]
    assert check["avoid"] in check["remedy"]["host"]
    assert not re.search("crashes|hangs|exits", check["detail"])


def test_the_self_test_passes_on_the_oldest_nic_and_says_what_it_left_out():
    found = checks(doctor("--nic cx4", "--self-test", "sim0", status=0))
    assert found["scalar, TSO"]["status"] == "ok"
    for name in ("scalar, striding", "source-sqn", "wait-clock"):
        assert (found[name]["status"], found[name]["tried"]) == ("warn", False)
    assert "nop" not in found


def test_a_corrupted_frame_fails_the_self_test():
    report = doctor("--fault corrupt,port=0,after=100", "--trial", "scalar, d*", "sim0", status=1)
    (failure,) = failures(report).values()
    assert re.search(r"frame \d+ came back with different bytes", failure["detail"])


def test_a_frame_that_is_corrupted_late_fails_the_soak():
    arguments = ["--trial", "soak", "--duration", "0.01", "sim0"]
    report = doctor("--fault corrupt,port=0,after=1000", *arguments, status=1)
    assert "different bytes" in failures(report)["soak"]["detail"]


@pytest.mark.parametrize("host", ["untrusted-vf", "bond", "sf"])
def test_trials_need_only_frames_for_the_ports_own_address_to_return(host):
    model = f"--host {host} --quirk own-address-loopback,strict-sq-state"
    report = doctor(model, "--trial", "?q-*", "sim0", status=0)
    assert [check["status"] for check in report["assumptions"]["checks"]] == ["ok"] * 4


def test_trials_give_up_on_a_port_that_cannot_start_and_keep_the_drivers_messages():
    model = "--drop-caps ipc_lock --memlock 512K"
    found = failures(doctor(model, "--register", "4K", "--self-test", "sim0", status=1))
    assert "the port does not work" in found["trials"]["detail"]
    assert "locked-memory limit" in "".join(found["scalar, fast free"]["messages"])


def test_a_first_frame_that_is_lost_is_sent_again():
    doctor("--fault rx-error,port=0,after=0", "--trial", "scalar, defaults", "sim0", status=0)


@pytest.mark.parametrize(
    ("model", "arguments", "reason"),
    [
        ("--host switchdev", ["--self-test"], "switchdev mode does not loop frames back"),
        ("--quirk no-flex-parser", ["--trial", "mpls"], "none could be tried"),
    ],
)
def test_trials_that_tried_nothing_do_not_pass(model, arguments, reason):
    report = doctor(model, *arguments, "sim0", status=1)
    assert reason in failures(report)["trials"]["detail"]


def test_a_port_that_is_not_ready_gets_a_report_without_trials(tmp_path):
    env = with_dmesg(tmp_path, "echo 'dmesg: Operation not permitted' >&2; exit 1")
    arguments = ["--report", tmp_path / "report", "sim0"]
    assert "self_test" not in doctor("--drop-caps net_raw", *arguments, status=1, env=env)
    report = (tmp_path / "report").read_text()
    for words in ("- FAIL `CAP_NET_RAW`", "0 passed", "- Not ready", "dmesg: Operation not"):
        assert words in report


def test_a_report_that_cannot_be_written_says_so():
    arguments = ["--trial", "nop", "--report"]
    for path, reason in (("/nonexistent/report", "No such"), ("/dev/full", "No space")):
        assert reason in run(*on_model(), DOCTOR, *arguments, path, "sim0", status=3).stderr


@pytest.fixture
def soaking(tmp_path):
    """A doctor whose first trial is done, and whose second, the soak, has begun."""
    arguments = ["--report", tmp_path / "report", "--trial", "so[au]*", "--duration", "100", "sim0"]
    command = [*on_model("--nic cx7"), *after(f"echo $$ >{tmp_path}/pid"), DOCTOR, *arguments]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=with_dmesg(tmp_path, ""), **options) as process:
        next(line for line in process.stderr if "] soak" in line)
        pid = int((tmp_path / "pid").read_text())
        (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        yield process, pid, int(child)
        process.terminate()


def test_an_interrupt_keeps_what_is_done_and_leaves_no_process(soaking, tmp_path):
    process, pid, child = soaking
    assert "the trial `soak` was running" in (tmp_path / "report").read_text()
    os.kill(pid, signal.SIGTERM)
    assert process.wait() != 0
    assert not Path(f"/proc/{child}").exists()
    report = (tmp_path / "report").read_text()
    assert "source-sqn: " in report
    assert "interrupted" in lines_of(report, "skip")["soak"]


def test_a_crash_in_a_trial_is_reported(soaking, tmp_path):
    process, _, child = soaking
    os.kill(child, signal.SIGKILL)
    assert process.wait() == 1
    assert "it crashes" in lines_of((tmp_path / "report").read_text(), "FAIL")["soak"]
