# SPDX-License-Identifier: BSD-3-Clause
"""rdmapmd-sim --kernel as its users meet it, and net_mlx5 as the witness that its device is fair.

RDMAPMD_KERNEL chooses the kernel. All that needs a guest shares one boot.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from witness import edits

PLAYER = Path(__file__).parents[1] / "witness/play.py"
SIM = os.environ["RDMAPMD_SIM"]
KERNEL = os.environ.get("RDMAPMD_KERNEL", "default")
DOCTOR = Path(os.environ["RDMAPMD_BUILD"]) / "app/rdmapmd-doctor"
AWKWARD = "two words, 'quoted' $HOME\nand a line"
PATIENCE = 1200
TRAFFIC = f"/usr/bin/python3 -S {shlex.quote(str(PLAYER))}"

STEPS = {
    "release": "uname -r; cat /sys/module/mlx5_{core,ib}/initstate",
    "names": "cd /sys/bus/pci/devices; ls -d 0000:af:00.?/{net,infiniband}/* /sys/class/net/wire*",
    "text": 'printf "%s|" "$1" "$AWKWARD" "$PWD"',
    "input": "wc -c",
    "files": "cat given; echo kept >made; echo lost >../elsewhere; cat ../elsewhere",
    "limits": "ulimit -l; grep CapEff /proc/self/status; cat /sys/class/net/sim1/mtu",
    "ping": """
        ip netns add far && ip link set wire0 netns far &&
        ip -n far address add 192.0.2.2/24 dev wire0 && ip -n far link set wire0 up &&
        ip address add 192.0.2.1/24 dev sim0 && ping -c 2 -i 0.2 -w 60 -s 1900 192.0.2.2
        ip address flush dev sim0; ip -n far link set wire0 netns 1; ip link set wire0 up""",
    "fault": f"""
        cat /sys/class/net/sim1/carrier
        {shlex.quote(SIM)} --inject link-down,port=1; cat /sys/class/net/sim1/carrier
        {shlex.quote(SIM)} --inject link-up,port=1; cat /sys/class/net/sim1/carrier""",
    "rdmapmd": f"""{TRAFFIC} --cases=cases.json --no-pci -d "$RDMAPMD_DRIVER" \
        --vdev net_rdmapmd0,iface=sim0 --vdev net_rdmapmd1,iface=sim1""",
    "verbs": f"{TRAFFIC} -a af:00.0,dv_flow_en=0 -a af:00.1,dv_flow_en=0",
    "devx": f"{TRAFFIC} --cases=cases.json -a af:00.0 -a af:00.1",
    "doctor": f"{shlex.quote(str(DOCTOR))} --self-test sim0",
    "complaints": "! dmesg | grep -E 'WARNING: |BUG: |mlx5.*(failed|timeout)'",
}


@dataclass
class Boot:
    directory: Path
    steps: dict[str, tuple[int, str]]
    errors: str
    status: int
    report: dict[str, Any]

    def output(self, step: str) -> str:
        status, output = self.steps[step]
        assert status == 0, output
        return output


@pytest.fixture(scope="module")
def boot(tmp_path_factory: pytest.TempPathFactory) -> Boot:
    directory = tmp_path_factory.mktemp("guest") / "a directory, with a comma"
    directory.mkdir()
    (directory / "given").write_text("from the host\n")
    edits.save(directory / "cases.json")
    (directory.parent / "input").write_bytes(bytes(300_000))
    script = "".join(
        f"echo @@@ {name}; ({step}) 2>&1; echo @@@ $?\n" for name, step in STEPS.items()
    )
    script += "echo aside >&2; trap 'exit 7' USR1; echo waiting; sleep 1000 & wait"
    options = ["--nic", "cx7", "--mtu", "2000", "--memlock", "3G", "--drop-caps", "ipc_lock"]
    options += ["--quirk", "own-address-loopback,strict-sq-state", "--report", "../report"]
    with (
        open(directory.parent / "input") as given,
        open(directory.parent / "errors", "w") as errors,
        subprocess.Popen(
            [SIM, "--kernel", KERNEL, *options, "--", "bash", "-c", script, "bash", AWKWARD],
            cwd=directory,
            env=os.environ | {"AWKWARD": AWKWARD},
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as guest,
    ):
        # QEMU ends with the launcher.
        watchdog = threading.Timer(PATIENCE, guest.kill)
        watchdog.start()
        output = ""
        for line in guest.stdout or []:
            output += line
            if line == "waiting\n":
                guest.send_signal(signal.SIGUSR1)
        watchdog.cancel()
    found = re.findall(r"(?s)@@@ ([a-z]+)\n(.*?)@@@ (\d+)\n", output)
    said = (directory.parent / "errors").read_text()
    assert len(found) == len(STEPS), output + said
    return Boot(
        directory,
        {name: (int(status), text) for name, text, status in found},
        said,
        guest.returncode,
        json.loads((directory.parent / "report").read_text()),
    )


def test_the_command_runs_under_debians_own_drivers(boot: Boot) -> None:
    release, *modules = boot.output("release").split()
    assert release.endswith("-amd64") and modules == ["live", "live"]
    assert not KERNEL[0].isdigit() or release.startswith(KERNEL + ".")


def test_ports_keep_their_names(boot: Boot) -> None:
    names = {
        f"0000:af:00.{n}/{name}{n}" for n in (0, 1) for name in ("net/sim", "infiniband/mlx5_")
    }
    assert set(boot.output("names").split()) == names | {f"/sys/class/net/wire{n}" for n in (0, 1)}


def test_arguments_environment_and_directory_arrive_as_they_are(boot: Boot) -> None:
    assert boot.output("text") == f"{AWKWARD}|{AWKWARD}|{boot.directory}|"


def test_the_command_reads_all_of_its_input(boot: Boot) -> None:
    assert boot.output("input") == "300000\n"


def test_only_writes_to_the_current_directory_reach_the_host(boot: Boot) -> None:
    assert boot.output("files") == "from the host\nlost\n"
    assert (boot.directory / "made").read_text() == "kept\n"
    assert not (boot.directory.parent / "elsewhere").exists()


def test_limits_capabilities_and_the_mtu_are_as_asked(boot: Boot) -> None:
    memlock, _, capabilities, mtu = boot.output("limits").split()
    ipc_lock, net_raw = 1 << 14, 1 << 13
    assert int(capabilities, 16) & (ipc_lock | net_raw) == net_raw
    assert (int(memlock), int(mtu)) == (3 << 20, 2000)


def test_a_signal_reaches_the_command_and_its_status_and_errors_come_back(boot: Boot) -> None:
    assert (boot.status, boot.report["command_status"]) == (7, 7)
    assert boot.errors.endswith("aside\n") and "firmware refuses" not in boot.errors


def test_the_kernel_sends_and_receives_on_its_own_queues(boot: Boot) -> None:
    assert re.search(r"\b[2-9]\d* received", boot.output("ping"))


def test_the_kernel_follows_an_injected_fault(boot: Boot) -> None:
    assert boot.output("fault").split() == ["1", "0", "1"]


@pytest.mark.parametrize("driver", ["rdmapmd", "verbs", "devx"])
def test_testpmd_forwards_every_frame_unchanged(boot: Boot, driver: str) -> None:
    assert "forwarded 208 frames" in boot.output(driver)


@pytest.mark.parametrize("driver", ["rdmapmd", "devx"])
def test_rules_edit_frames_as_scapy_does_and_timed_frames_wait(boot: Boot, driver: str) -> None:
    edits.check(boot.output(driver))


def test_net_mlx5_made_its_queues_by_devx(boot: Boot) -> None:
    assert boot.report["used"]["firmware.create-umem"] > 0
    assert boot.report["violations"] == {}


def test_the_self_test_passes_if_only_the_ports_own_address_loops_back(boot: Boot) -> None:
    boot.output("doctor")


def test_the_kernel_has_no_complaint(boot: Boot) -> None:
    assert boot.output("complaints") == ""


@pytest.mark.parametrize(
    "options",
    ["--uverbs write", "--host sf", "--infiniband 1", "--foreign 0", "--quirk no-raw-clock"],
)
def test_an_option_of_the_preloaded_model_is_refused_with_its_reason(options: str) -> None:
    command = [SIM, "--kernel", KERNEL, *options.split(), "--", "true"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 64
    assert re.search(f"{options.split()[0]}.* does not go with --kernel: ...", done.stderr)


def test_a_word_that_is_no_version_is_refused_with_the_choices() -> None:
    command = [SIM, "--kernel", "../latest", "--", "true"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 71
    assert 'default, newest or a version such as 6.12, not "../latest"' in done.stderr
