# SPDX-License-Identifier: BSD-3-Clause
"""Stock programs, with no change to their command line, under RDMAPMD_PORTS."""

import contextlib
import os
import re

import pytest
from stock.frames import assorted
from stock.program import Program, hugepages, lcores, no_hugepages, run
from stock.testpmd import Testpmd, passed
from stock.wire import Wire

PLUG_IN = ["--iova-mode=va", "-d", "librte_net_rdmapmd.so"]
BOTH = [*PLUG_IN, "-a", "af:00.0,dv_flow_en=0", "-a", "0000:af:00.1,dv_flow_en=0"]


def started(variable, devices=BOTH, **options):
    return Testpmd(devices=devices, wrapper=["env", f"RDMAPMD_PORTS={variable}"], **options)


@pytest.mark.parametrize(
    ("variable", "drivers"),
    [("sim0", ["net_rdmapmd", "mlx5_pci"]), ("af:00.1,mp2mr_size=4", ["mlx5_pci", "net_rdmapmd"])],
)
def test_both_drivers_forward_side_by_side_on_their_own_port_numbers(variable, drivers):
    with (
        contextlib.closing(Wire("wire0")) as first,
        contextlib.closing(Wire("wire1")) as second,
        started(variable) as testpmd,
    ):
        for port, driver in enumerate(drivers):
            assert testpmd.info(port)["Driver name"] == driver
            assert testpmd.info(port)["Device name"] == f"0000:af:00.{port}"
        with testpmd.forwarding():
            assert passed((first, second), assorted()) == assorted()


@pytest.mark.parametrize("variable", ["sim0,upd=7", "eth9,udp=7", "sim0,sim1,udp=7"])
def test_after_a_slip_neither_driver_takes_a_function(variable):
    with started(variable) as testpmd:
        assert f'RDMAPMD_PORTS: "{variable}", at character 1' in testpmd.output
        assert "No probed ethernet devices" in testpmd.output


@pytest.mark.parametrize(("variable", "taken"), [("", True), ("sim0,udp=7", False)])
def test_after_a_slip_net_mlx5_gets_no_sub_function_either(variable, taken):
    # DPDK looks for the auxiliary bus in /sys itself.
    mount = (
        'mount -t tmpfs none /sys/bus && ln -s "$SYSFS_PATH/bus/auxiliary" /sys/bus && exec "$@"'
    )
    wrapper = [os.environ["RDMAPMD_SIM"], "--host", "sf", "--", "unshare", "--mount"]
    wrapper += ["sh", "-c", mount, "sh", "env", f"RDMAPMD_PORTS={variable}"]
    devices = [
        *PLUG_IN,
        "--log-level=bus.auxiliary:info",
        "-a",
        "auxiliary:mlx5_core.sf.2,dv_flow_en=0",
    ]
    with Testpmd(devices=devices, wrapper=wrapper) as testpmd:
        assert ("Probe auxiliary driver" in testpmd.output) == taken, testpmd.output


def test_an_entry_that_eal_leaves_out_is_reported():
    with started("sim0;sim1", [*PLUG_IN, "-a", "af:00.0"]) as testpmd:
        assert "-a, -b or --no-pci leaves 0000:af:00.1 out" in testpmd.output
        assert testpmd.info(0)["Driver name"] == "net_rdmapmd"


def test_without_the_variable_the_pci_bus_never_hears_of_the_driver():
    with Testpmd(devices=[*BOTH, "--log-level=lib.eal:info", "--log-level=bus.*:info"]) as testpmd:
        assert set(re.findall(r"Probe PCI driver: (\w+)", testpmd.output)) == {"mlx5_pci"}


def test_a_secondary_without_the_driver_cannot_harm_a_primary_that_runs_both():
    with (
        contextlib.closing(Wire("wire0")) as first,
        contextlib.closing(Wire("wire1")) as second,
        started("sim0", memory=hugepages("lacking")) as primary,
    ):
        stock = [word for word in BOTH if word not in PLUG_IN[1:]]
        shown = run("dpdk-proc-info", *hugepages("lacking"), *stock, "--", "--stats")
        assert re.findall(r"NIC statistics for port (\d)", shown) == ["1"]
        assert "Fail to handle message" in primary.ask("show port summary all")
        with primary.forwarding():
            assert passed((first, second), assorted()) == assorted()


def test_a_secondary_follows_the_primarys_choice_whatever_its_own_variable_says():
    def counters(port):
        command = ["dpdk-proc-info", *hugepages("both"), *BOTH]
        options = ["--", "-p", str(1 << port), "--xstats"]
        return run(*command, *options, env=os.environ | {"RDMAPMD_PORTS": "sim1"})

    with started("sim0,driver_name=net_mlx5", memory=hugepages("both")) as primary:
        assert "mr_registrations" in counters(0)
        assert "mr_registrations" not in counters(1)
        assert primary.info(0)["Link status"] == "up"


def test_a_static_program_switches_over_once_it_is_relinked(tmp_path):
    run(
        "meson", "install", "-C", os.environ["RDMAPMD_BUILD"], "--no-rebuild", "--destdir", tmp_path
    )
    source, program = tmp_path / "main.c", tmp_path / "main"
    source.write_text(
        "#include <rte_ethdev.h>\n"
        "int main(int argc, char **argv) {\n"
        "  struct rte_eth_dev_info info;\n"
        "  if (rte_eal_init(argc, argv) < 0 || rte_eth_dev_info_get(0, &info)) return 1;\n"
        '  return printf("driver %s\\n", info.driver_name) < 0;\n'
        "}\n"
    )
    (description,) = tmp_path.rglob("rdmapmd.pc")
    env = os.environ | {"PKG_CONFIG_PATH": str(description.parent)}
    flags = run("pkg-config", "--static", "--cflags", "--libs", "rdmapmd", env=env).split()
    staged = [f"-L{tmp_path}{flag[2:]}" for flag in flags if flag.startswith("-L")]
    run("cc", source, "-o", program, *staged, *flags, timeout=300)
    assert not re.search(r"librte_", run("readelf", "-d", program))
    arguments = [*lcores(0), *no_hugepages(), "--iova-mode=va", "-a", "af:00.0"]
    with Program(program, *arguments, env={"RDMAPMD_PORTS": "sim0"}) as static:
        static.expect("driver net_rdmapmd")
        static.wait()
