# SPDX-License-Identifier: BSD-3-Clause
"""Debian's kernel in QEMU, with no network, and soft RoCE on a dummy interface.

It has no raw packet queues, but its memory registration is real.
"""

import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from stock.program import run

HERE = Path(__file__).parent
BUILD = Path(os.environ["RDMAPMD_BUILD"])
# Soft RoCE asks for its checksum by name, in the kernels that have it as a module.
MODULES = {"crc32_generic", "dummy", "ib_uverbs", "rdma_rxe"}


def fetch_kernel():
    if platform.machine() != "x86_64" or not shutil.which("apt-cache"):
        pytest.skip("it needs Debian on x86-64")
    output = run(BUILD / "app/sim/guest/fetch-kernel", "default", timeout=500)
    return Path(output.splitlines()[-1])


def modules_in_order(kernel):
    """Those of MODULES, each after the ones that it needs."""
    (index,) = kernel.glob("lib/modules/*/modules.dep")
    lines = [line.replace(":", "").split() for line in index.read_text().splitlines()]
    wanted = [line for line in lines if line and Path(line[0]).stem in MODULES]
    return dict.fromkeys(index.parent / name for line in wanted for name in reversed(line))


def guest_files(kernel):
    """Each path in the machine, and the file here that goes there."""
    search = os.environ["PATH"] + ":/usr/sbin:/sbin"
    stock = ("rdma", "prlimit", "setpriv", "dpdk-testpmd")
    programs = [Path(shutil.which(name, path=search)) for name in stock]
    programs += [BUILD / "app/rdmapmd-doctor", BUILD / "test/kernel/pinning"]
    verbs = Path(run("pkg-config", "--variable=libdir", "libibverbs").strip())
    files = {f"bin/{program.name}": program for program in programs}
    files["driver/librte_net_rdmapmd.so"] = BUILD / "drivers/librte_net_rdmapmd.so"
    files |= {str(path): path for path in verbs.glob("libibverbs/librxe-*.so")}
    # The C library loads this one by itself, to cancel a thread.
    files["lib/libgcc_s.so.1"] = Path(run("cc", "-print-file-name=libgcc_s.so.1").strip())
    for library in re.findall(r"(?:=> |\t)(/.+) \(0x", run("ldd", *files.values())):
        if not library.startswith(str(BUILD)):
            files[library] = Path(library)
    for number, module in enumerate(modules_in_order(kernel)):
        files[f"modules/{number:02}-{module.name}"] = module
    files["etc/libibverbs.d/rxe.driver"] = Path("/etc/libibverbs.d/rxe.driver")
    busybox = kernel / "busybox"
    return files | {"init": HERE / "init", "bin/busybox": busybox, "bin/sh": busybox}


def pack(files, directory):
    root = directory / "root"
    for name in ("proc", "sys", "dev", "var/run"):
        (root / name).mkdir(parents=True)
    for name, source in files.items():
        target = root / name.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    run("sh", "-c", "find . | bin/busybox cpio -o -H newc >../initrd", cwd=root)
    shutil.rmtree(root)
    return directory / "initrd"


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """Boot once. The exit status and the output of each step of the file `init`."""
    directory = tmp_path_factory.mktemp("machine")
    kernel = fetch_kernel()
    initrd = pack(guest_files(kernel), directory)
    console = run(
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "512"),
        *("-nodefaults", "-nic", "none"),
        *("-display", "none", "-no-reboot", "-serial", "stdio"),
        *("-serial", f"file:{directory}/report", "-initrd", initrd),
        *("-kernel", kernel / "vmlinux"),
        *("-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"),
        timeout=500,
    )
    initrd.unlink()
    report = (directory / "report").read_text()
    found = re.findall(r"(?s)@@@ step (\S+)\n(.*?)@@@ status (\d+)", report)
    steps = {name: (int(status), output) for name, output, status in found}
    assert steps.get("soft-roce") == (0, ""), console + report
    return steps


def doctors_port(step):
    status, output = step
    assert status == 1, output
    (port,) = json.loads(output)["ports"]
    assert (port["ibdev"], port["ready"]) == ("rxe0", False)
    return port | {check["name"]: check for check in port["checks"]}


def test_the_registry_and_the_errnos_are_as_on_the_model(steps):
    status, output = steps["pinning"]
    assert status == 0, output
    assert output.count("[       OK ]") == output.count("[ RUN      ]") > 0


def test_the_driver_refuses_the_device(steps):
    status, output = steps["driver"]
    assert status != 0
    for port in ("net_rdmapmd0", "net_rdmapmd1"):
        assert f"{port}: RDMA device rxe0 is not an mlx5 device" in output, output


def test_the_doctor_points_to_the_model_while_there_is_no_device(steps):
    status, output = steps["no-device"]
    assert status == 1 and "rdmapmd-sim" in output, output


def test_the_doctor_says_that_the_device_is_not_mlx5(steps):
    port = doctors_port(steps["doctor"])
    assert port["device node"]["status"] == port["registration"]["status"] == "ok"
    assert port["NIC"]["detail"] == "rxe0 is not an mlx5 device"


def test_the_doctor_finds_how_much_can_be_registered(steps):
    port = doctors_port(steps["doctor-confined"])
    assert port["registration"]["status"] == "fail"
    assert 0.99 * 2**23 <= port["registrable_bytes"] <= 2**23


def test_the_doctor_tells_no_permission_from_no_device(steps):
    node = doctors_port(steps["doctor-forbidden"])["device node"]
    assert node["status"] == "fail" and "permission" in node["detail"].lower()
