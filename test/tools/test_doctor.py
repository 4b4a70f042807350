# SPDX-License-Identifier: BSD-3-Clause

import json
import shlex

import pytest
from perf_setup import CPUS, EAL
from programs import DOCTOR, PERF, after, checks, doctor, failures, on_model, run

MIB = 1 << 20
LIMITED = "--drop-caps ipc_lock --memlock 8M"


def test_lists_each_port_with_its_vdev_string():
    ports = doctor("", status=0)["ports"]
    assert [(p["ibdev"], p["iface"], p["pci"], p["vdev"], p["ready"]) for p in ports] == [
        (f"mlx5_{n}", f"sim{n}", f"0000:af:00.{n}", f"net_rdmapmd0,iface=sim{n}", True)
        for n in (0, 1)
    ]


@pytest.mark.parametrize("name", ["sim1", "0000:af:00.1", "AF:00.1", "mlx5_1"])
def test_a_port_is_named_by_interface_pci_address_or_verbs_device(name):
    assert [port["iface"] for port in doctor("", name, status=0)["ports"]] == ["sim1"]


@pytest.mark.parametrize(
    ("host", "listed"),
    [
        ("trusted-vf", {"sim0": "vf", "sim1": "vf"}),
        ("sf", {"sim0": "sf", "sim1": "sf"}),
        ("bond", {"bond0": "bond"}),
        ("switchdev --ports 1 --representors 1", {"sim0vf0": "representor", "sim0": "uplink"}),
    ],
)
def test_each_host_lists_its_usable_ports_with_their_kind(host, listed):
    ports = doctor(f"--host {host}", status=0)["ports"]
    assert [(port["iface"], port["kind"]) for port in ports] == list(listed.items())


def test_a_name_that_a_shell_would_misread_stays_out_of_commands():
    rename = "ip link set sim0 down; ip link set sim0 name \"$(printf 'a;b,\\377')\""
    (port,) = doctor("", "mlx5_0", status=1, setup=after(rename))["ports"]
    assert port["iface"] == "a;b,?"
    assert port["vdev"] == "net_rdmapmd0,ibdev=mlx5_0,port=1"
    assert "a;b" not in json.dumps([check.get("remedy") for check in port["checks"]])


READ_REQUEST_512 = (
    "at=$(($(od -An -tu1 -j52 -N1 config) + 9)); "
    "{ head -c $at config; printf ' '; tail -c +$((at + 2)) config; } >new; mv new config"
)
TWO_NODES = "echo 1 >numa_node; echo 8-15,24 >local_cpulist"


def speed_check(change, name, *arguments):
    setup = after(f'cd "$SYSFS_PCI_DEVICES"/0000:af:00.0; {change}')
    (port,) = doctor("", *arguments, "sim0", status=0, setup=setup)["ports"]
    (check,) = (check for check in port["checks"] if check["name"] == name)
    return check


@pytest.mark.parametrize(
    ("change", "name", "detail", "remedy"),
    [
        ("echo 8 >current_link_width", "PCIe link", "8 GT/s x8, but", "slot"),
        ("echo 2.5 GT/s PCIe >current_link_speed", "PCIe link", "2.5 GT/s x16, but", "slot"),
        (READ_REQUEST_512, "MaxReadReq", "512 bytes", "setpci -s 0000:af:00.0"),
        (TWO_NODES, "NUMA node", "1 of the 3 lcores", "CPUs 8-15,24"),
        ("mkdir -p iommu_group; echo DMA-FQ >iommu_group/type", "IOMMU", "DMA-FQ", "iommu=pt"),
        ("true", "pause frames", "on", "ethtool -A sim0 rx off tx off"),
    ],
)
def test_what_costs_speed_warns_with_a_remedy(change, name, detail, remedy):
    check = speed_check(change, name, "--lcores", "7-8,24")
    assert check["status"] == "warn"
    assert detail in check["detail"]
    assert remedy in check["remedy"]["host"]


@pytest.mark.parametrize(
    ("change", "name", "detail"),
    [
        ("true", "PCIe link", "8 GT/s x16"),
        ("true", "MaxReadReq", "4096 bytes"),
        (TWO_NODES, "NUMA node", "1, as are the lcores"),
        ("mkdir -p iommu_group; echo identity >iommu_group/type", "IOMMU", "identity"),
    ],
)
def test_a_well_tuned_host_draws_no_warning(change, name, detail):
    check = speed_check(change, name, "--lcores", "8-9,24")
    assert (check["status"], check["detail"]) == ("ok", detail)


@pytest.mark.parametrize("option", ["--json", "sim0", "--version"])
def test_output_that_cannot_be_written_is_a_failure(option):
    full = ["sh", "-c", 'exec "$@" >/dev/full', "sh"]
    assert "No space left" in run(*on_model(), *full, DOCTOR, option, status=3).stderr


def test_the_version_is_the_reports():
    version = doctor("", status=0)["host"]["rdmapmd"]
    assert run(DOCTOR, "--version").stdout == f"rdmapmd-doctor {version}\n"


@pytest.mark.parametrize(("nic", "empw"), [("cx4", False), ("cx5", True)])
def test_capabilities_come_from_the_device(nic, empw):
    (port,) = doctor(f"--nic {nic}", "sim1", status=0)["ports"]
    assert ("empw" in port["capabilities"]) == empw
    assert {"checksums", "tso", "rss"} <= set(port["capabilities"])


@pytest.mark.parametrize(
    ("model", "iface", "check", "detail", "remedy"),
    [
        ("--ports 0", None, "RDMA device", "no RDMA device", "rdmapmd-sim"),
        ("", "absent0", "interface", "no interface absent0", "without IFACE"),
        ("", "wire0", "interface", "belongs to no RDMA device", "mlx5_ib"),
        ("--no-permission 0", "sim0", "device node", "no permission", "root"),
        ("--no-device-node 0", "sim0", "device node", "uverbs0 is missing", "udev"),
        ("--foreign 0", "sim0", "NIC", "mlx4_0", "ConnectX-4"),
        ("--infiniband 0", "sim0", "link layer", "InfiniBand", "LINK_TYPE"),
        ("--host dual-port", "sim0", "NIC", "dual-port RoCE", "MULTI_PORT_VHCA_EN=0"),
        ("--host dual-port", "sim1", "NIC", "dual-port RoCE", "MULTI_PORT_VHCA_EN=0"),
        ("--host switchdev --empty-vports 300", "sim0", "port number", "304", "NUM_OF_VFS"),
        ("", "01:00.0", "interface", "belongs to no RDMA device", "mlx5_ib"),
        ("", "a-name-too-long-for-linux", "interface", "no interface a-name", "without IFACE"),
        (LIMITED, "sim0", "locked memory", "8 MiB", "ulimit -l"),
    ],
)
def test_each_obstacle_is_the_only_failure_and_has_a_remedy(model, iface, check, detail, remedy):
    found = failures(doctor(model, *([iface] if iface else []), status=1))
    assert list(found) == [check]
    assert detail in found[check]["detail"]
    assert remedy in found[check]["remedy"]["host"]


def test_missing_capability_has_container_remedies():
    found = failures(doctor("--drop-caps net_raw", "sim0", status=1))
    assert set(found) == {"CAP_NET_RAW", "raw packet queue"}
    assert "--cap-add NET_RAW" in found["CAP_NET_RAW"]["remedy"]["docker"]
    assert "securityContext" in found["CAP_NET_RAW"]["remedy"]["kubernetes"]


@pytest.mark.parametrize(("iface", "detail"), [("sim0", "set down"), ("wire0", "no carrier")])
def test_a_link_set_down_is_told_from_a_pulled_cable(iface, detail):
    wait = "until ibv_devinfo -d mlx5_0 | grep -q PORT_DOWN; do sleep 0.05; done"
    report = doctor("", "sim0", status=1, setup=after(f"ip link set {iface} down; {wait}"))
    assert detail in failures(report)["link"]["detail"]


def test_one_ready_port_is_enough_when_none_is_named():
    report = doctor("--no-permission 0", status=0)
    assert [port["ready"] for port in report["ports"]] == [False, True]


@pytest.mark.parametrize("size", ["4M", "4m", "4MiB", "4096KB", "4194304", "0x400000"])
def test_registration_within_the_limit_succeeds(size):
    (port,) = doctor(LIMITED, "--register", size, "sim0", status=0)["ports"]
    assert port["registrable_bytes"] == 4 * MIB


def test_registration_beyond_the_limit_finds_the_limit():
    report = doctor(LIMITED, "--register", "100M", "sim0", status=1)
    assert list(failures(report)) == ["registration"]
    assert 8 * MIB * 0.996 <= report["ports"][0]["registrable_bytes"] <= 8 * MIB


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            (["--register", bad], "takes a size")
            for bad in ("", "0", "-1", "2X", "4 M", "9999999T")
        ),
        (["--self-test"], "needs an interface"),
        (["--report", "sim0"], "after the file"),
        (["--trial", "nope", "sim0"], "none is nope"),
        (["--duration", "0"], "takes seconds"),
        (["--program", "a", "--program", "b"], "one program"),
        (["sim0", "sim1"], "one interface"),
        *((["--lcores", bad], "list of CPUs") for bad in ("", "3-1", "1,", "a", "1-", "99999")),
        (["--jsno"], "--help"),
    ],
)
def test_bad_usage_is_named(arguments, message):
    assert message in run(*on_model(), DOCTOR, *arguments, status=2).stderr


def test_text_report_shows_the_verdict_and_the_remedies():
    assert "--vdev net_rdmapmd0,iface=sim0" in run(*on_model(), DOCTOR).stdout
    text = run(*on_model("--no-permission 0"), DOCTOR, "sim0", status=1).stdout
    for words in ("FAIL  device node", "Remedy:", "Docker:", "Kubernetes:", "Not ready."):
        assert words in text


def test_a_nic_newer_than_any_that_the_driver_knows_draws_a_warning():
    assert checks(doctor("--nic cx7", "sim0", status=0))["NIC"]["status"] == "ok"
    check = checks(doctor("--quirk future-nic", "sim0", status=0))["NIC"]
    assert (check["status"], "newer than any" in check["detail"]) == ("warn", True)
    assert "--report" in check["remedy"]["host"]


ROUTE = "ip addr add 192.0.2.2/24 dev sim0; ip route add default via 192.0.2.1"


def test_the_vdev_string_shares_only_an_interface_that_the_host_depends_on():
    needed, spare = doctor("", status=0, setup=after(ROUTE))["ports"]
    assert (spare["host_depends"], spare["vdev"]) == (False, "net_rdmapmd0,iface=sim1")
    assert (needed["host_depends"], needed["vdev"]) == (True, "net_rdmapmd0,iface=sim0,udp=9")
    (check,) = (check for check in needed["checks"] if check["name"] == "host's traffic")
    assert "default route via 192.0.2.1" in check["detail"]
    assert "exclusive=1" in check["remedy"]["host"]


@pytest.mark.parametrize(
    ("port", "through"),
    [
        ("""$("$0" sim0 | sed -n 's/^  Use: *//p') -- --all-traffic""", "rdmapmd"),
        ("-a af:00.0,dv_flow_en=0 --", "other verbs code, such as net_mlx5"),
    ],
    ids=["the pasted string", "net_mlx5"],
)
def test_a_process_is_listed_on_its_port_alone_and_with_its_driver(tmp_path, port, through):
    perf = shlex.join(map(str, [PERF, *EAL, f"--lcores=0@({CPUS})"]))
    script = f"""
        mkfifo lines
        {perf} {port} --mode receive >lines &
        exec <lines
        while read -r line && [ "${{line#Running}}" = "$line" ]; do :; done
        "$0" --json >out
        "$0" sim0
        echo $! >pid
        kill $!
        cat
    """
    command = [*on_model(), *after(ROUTE), "env", "ASAN_OPTIONS=detect_leaks=0", "sh", "-ec"]
    text = run(*command, script, DOCTOR, cwd=tmp_path).stdout
    pid = int((tmp_path / "pid").read_text())
    held, free = json.loads((tmp_path / "out").read_text())["ports"]
    ours = through == "rdmapmd"
    assert held["holders"] == [{"pid": pid, "command": "rdmapmd-perf", "rdmapmd": ours}]
    assert free["holders"] == []
    assert f"rdmapmd-perf (process {pid}), through {through}" in text
