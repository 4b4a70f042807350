# SPDX-License-Identifier: BSD-3-Clause
"""The command line, and what a program finds inside the model."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from model_run import DEADLINE, SIM, Run, sim
from stock.frames import plain

BUILD = Path(os.environ["RDMAPMD_BUILD"])
DEVICE = "$SYSFS_PATH/class/infiniband/mlx5_0"
FRAME = plain(64)


def shell(script, *options):
    result = sim(*options, "--", "sh", "-ec", script)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "nic, uverbs, part",
    [
        ("cx4", "write", 4115),
        ("cx5", "ioctl", 4119),
        ("cx6", "ioctl", 4125),
        ("cx7", "ioctl", 4129),
    ],
)
def test_ibv_devinfo_describes_each_profile(nic, uverbs, part):
    words = shell("ibv_devinfo -v", "--nic", nic, "--uverbs", uverbs).split()
    assert words.count(str(part)) == 2
    assert words.count("PORT_ACTIVE") == 2
    assert {"mlx5_0", "mlx5_1", "Ethernet"} <= set(words)


@pytest.mark.parametrize("fault", ["tx-error", "link-down,after=1"])
def test_a_fault_that_never_struck_is_named(fault):
    assert "ended before the fault" in sim("--fault", fault, "--", "true").stderr
    assert sim("--fault=link-down", "--", "true").stderr == ""


def test_other_kinds_of_device_and_none():
    listing = shell("ibv_devinfo", "--foreign", "0", "--infiniband", "1")
    devices = {part.split()[0]: part.split()[-1] for part in listing.split("hca_id:")[1:]}
    assert devices == {"mlx4_0": "Ethernet", "mlx5_1": "InfiniBand"}
    assert "No IB devices found" in sim("--ports", 0, "--", "ibv_devinfo").stderr


def test_a_device_node_can_be_forbidden_or_missing():
    script = "for n in 0 1 2; do (: <>/dev/infiniband/uverbs$n) 2>&1 && echo fine; done"
    lines = shell(script, "--ports=3", "--no-permission=0", "--no-device-node=1").splitlines()
    assert [line.split(": ")[-1] for line in lines] == [
        "Permission denied",
        "Directory nonexistent",
        "fine",
    ]


def test_sysfs_describes_a_restricted_virtual_function():
    script = f"""cd {DEVICE}; cat device/device device/numa_node; test -e device/physfn
        test ! -e ports/1/hw_counters; grep CapEff /proc/self/status; ulimit -l"""
    options = ["--vf=untrusted", "--numa-node=1", "--no-hw-counters", "--memlock=64M"]
    words = shell(script, *options, "--only-caps=net_raw,ipc_lock").split()
    assert words == ["0x1018", "1", "CapEff:", "0000000000006000", "65536"]


@pytest.mark.parametrize("host", ["trusted-vf", "untrusted-vf"])
def test_a_virtual_function_in_a_guest_has_no_physfn(host: str) -> None:
    script = f"cd {DEVICE}/device; test ! -e physfn; cat device; ibv_devinfo -d mlx5_0"
    words = shell(script, "--host", host).split()
    assert words[0] == "0x1018"
    assert words[words.index("vendor_part_id:") + 1] == "4120"


def test_a_sub_function_hangs_from_an_auxiliary_device() -> None:
    script = f"""cd -P {DEVICE}/device; test ! -e device; basename $PWD; cat ../device; ls net
        ibv_devinfo -d mlx5_0 | grep vendor_part_id"""
    words = shell(script, "--host=sf").split()
    assert words == ["mlx5_core.sf.2", "0x1017", "sim0", "vendor_part_id:", "4119"]


def test_representors_share_the_function_of_their_uplink_and_return_with_it() -> None:
    listing = f"grep . {DEVICE}/device/net/*/phys_port_name | sed 's,.*/net/,,'"
    script = f"{listing}; '{SIM}' --inject remove; ip -br link; '{SIM}' --inject restore; {listing}"
    lines = shell(script, "--host=switchdev", "--ports=1").splitlines()
    names = ["sim0/phys_port_name:p0"] + [f"sim0vf{n}/phys_port_name:pf0vf{n}" for n in (0, 1)]
    assert sorted(lines[:3]) == sorted(lines[-3:]) == names
    assert [line.split()[0] for line in lines[3:-3]] == ["lo", "wire0", "wire0vf0", "wire0vf1"]


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--host=bond", "--ports=1"], "need two ports"),
        (["--host=switchdev", "--ports=3"], "lower --ports or --representors"),
        (["--host=sf", "--vf=trusted"], "drop --vf"),
        (["--quirk=no-devx,new"], "no-raw-clock"),
    ],
)
def test_a_host_that_cannot_exist_is_refused(options: list[str], complaint: str) -> None:
    result = sim(*options, "--", "true")
    assert result.returncode == 64
    assert complaint in result.stderr


def test_ethtool_sees_an_mlx5_interface_whatever_its_name():
    output = shell(f"""ip link set sim0 down; ip link set sim0 name eth7 up
        ethtool -i eth7; ethtool -S eth7; ls {DEVICE}/device/net""")
    assert "driver: mlx5_core" in output
    assert "bus-info: 0000:af:00.0" in output
    assert "rx_vport_unicast_packets: 0" in output
    assert output.endswith("\neth7\n")


def test_frames_pass_between_the_wire_and_the_kernel():
    with Run([], ["cat"]) as run:
        run["wire0"].send(FRAME)
        assert run["sim0"].receive() == FRAME
        run["sim1"].send(FRAME[:20])
        assert run["wire1"].receive() == FRAME[:20] + bytes(40)
    # Nothing else was said on any interface.
    assert [(p["rx_frames"], p["tx_frames"]) for p in run.report["ports"]] == [(1, 0), (0, 1)]


def test_a_cable_joins_two_ports():
    with Run(["--cable", "0:1"], ["cat"]) as run:
        assert set(run.interfaces) == {"sim0", "sim1"}
        run["sim0"].send(FRAME)
        assert run["sim1"].receive() == FRAME


def test_faults_strike_from_the_command_line():
    state = "ibv_devinfo -d mlx5_0 2>&1 | grep -oE 'PORT_[A-Z]+|found|Failed' | head -n 1"
    steps = [f"'{SIM}' --inject {fault}; {state}" for fault in ("link-up", "remove", "restore")]
    words = shell("\n".join([state, *steps]), "--fault", "link-down").split()
    assert words == ["PORT_DOWN", "PORT_ACTIVE", "found", "PORT_ACTIVE"]


def test_a_fault_can_wait_for_traffic():
    until_down = "until ip link show sim0 | grep -q NO-CARRIER; do sleep 0.01; done; echo down"
    with Run(["--fault", "link-down,after=2"], ["sh", "-c", until_down + "; cat"]) as run:
        run["wire0"].send(FRAME, FRAME)
        run.expect("down")
    assert run.report["ports"][0]["rx_to_kernel"] == 2


def test_the_exit_status_is_the_commands():
    assert sim("--", "sh", "-c", "exit 3").returncode == 3
    assert sim("--", "sh", "-c", "kill -KILL $$").returncode == 128 + signal.SIGKILL
    assert sim("--", "no-such-program").returncode == 127


def test_a_violation_fails_the_run(tmp_path):
    result = sim("--report", tmp_path / "report", "--", BUILD / "test/model/offender")
    report = json.loads((tmp_path / "report").read_text())
    assert result.returncode == 70
    assert "violation bad-descriptor" in result.stderr
    assert (report["command_status"], report["violations"]) == (0, {"bad-descriptor": 1})


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("--ports 9 true", "--ports must be a number from 0 to 8"),
        ("--nic cx3 true", "must be one of cx4, cx5, cx6, cx7"),
        ("--cable 0:2 true", "there is no port 2"),
        ("--cable 0 true", "two numbers and a colon"),
        ("--memlock lots true", "--memlock must be a number"),
        ("--fault melt true", "a fault must be one of"),
        ("--fault stall,port=3 true", "port 3, which does not exist"),
        ("--compression 0:4 true", "1 <= MIN <= MAX"),
        ("--inject stall", "only within a command"),
        ("--ports 1", "no command"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    result = sim(*arguments.split())
    assert result.returncode == 64
    assert message in result.stderr


def test_it_leaves_nothing_behind_when_it_is_terminated():
    before = socket.if_nameindex()
    command = [SIM, "--", "sh", "-c", "echo $SYSFS_PATH $$; exec sleep 600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        sysfs, pid = process.stdout.readline().split()
        assert Path(sysfs).is_dir()
        assert socket.if_nameindex() == before
        process.terminate()
        assert process.wait(DEADLINE) == 128 + signal.SIGTERM
    assert not Path(sysfs).parent.exists()
    assert not Path("/proc", pid).exists()


def test_it_finds_its_library_on_a_mount_whose_namespace_it_leaves(tmp_path):
    script = 'mount -t tmpfs none "$1" && mkdir "$1/sim" && cp "$2" "$1" && cp "$3" "$1/sim"'
    script += ' && exec "$1/rdmapmd-sim" -- ibv_devices'
    files = [tmp_path, SIM, BUILD / "app/sim/librdmapmd_sim.so"]
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *files]
    assert "mlx5_0" in subprocess.check_output(command, text=True, timeout=DEADLINE)


def test_it_works_without_root_and_from_a_path_with_a_space():
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="a b") as directory:
        os.chmod(directory, 0o755)
        Path(directory, "sim").mkdir()
        shutil.copy(SIM, directory)
        shutil.copy(BUILD / "app/sim/librdmapmd_sim.so", Path(directory, "sim"))
        shutil.copy(BUILD / "test/model/test_memory", directory)
        command = ["./rdmapmd-sim", "--", "./test_memory"]
        result = subprocess.run(command, cwd=directory, timeout=DEADLINE, **nobody)
    assert result.returncode == 0
