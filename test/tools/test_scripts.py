# SPDX-License-Identifier: BSD-3-Clause

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
from programs import BUILD, SOURCE, on_model, run

QUICKSTART = SOURCE / "devtools/quickstart"
INSTALL_DEPS = SOURCE / "devtools/install-deps"


@pytest.fixture(autouse=True)
def short_run(monkeypatch):
    monkeypatch.setenv("RDMAPMD_SECONDS", "1")


def packets(output):
    return {name: int(count) for name, count in re.findall(r"Packets (\w+): +(\d+)", output)}


def test_quickstart_forwards_on_the_model_without_loss():
    output = run(QUICKSTART).stdout
    counts = packets(output)
    assert counts["in"] == counts["out"] > 64
    assert counts["lost"] == 0
    assert "software model" in output
    assert "unknown" not in output


# The peer pings the host, and broadcasts, from a namespace of its own. $1 is for it to run first.
LIVE_HOST = """
    ip address add 198.18.0.1/24 dev sim0
    ip route add default via 198.18.0.9 dev sim0
    unshare --net sleep 200 & peer=$!
    trap 'kill $peer $(jobs -p) 2>/dev/null' EXIT
    until [ "$(readlink /proc/$peer/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do :; done
    ip link set wire0 netns $peer
    there="nsenter --net=/proc/$peer/ns/net"
    $there sh -ec "ip address add 198.18.0.9/24 dev wire0; ip link set wire0 up; $1"
    $there ping -q -b -i 0.05 -w 200 198.18.0.255 >/dev/null 2>&1 &
    $there ping -q -i 0.05 -w 200 198.18.0.1 >/dev/null 2>&1 &
    $there ping -q -i 0.05 -w 200 198.18.0.2 >/dev/null 2>&1 &
    "$0" sim0
"""


def test_on_a_real_port_the_demo_leaves_broadcast_and_the_hosts_traffic_alone():
    result = run(*on_model(), "bash", "-ec", LIVE_HOST, QUICKSTART, "true", status=1)
    assert packets(result.stdout) == {"in": 0, "out": 0, "lost": 0}
    assert "no packets flowed" in result.stderr


def test_on_a_real_port_the_demo_returns_frames_for_its_own_address():
    neighbour = "ip neighbour add 198.18.0.2 lladdr 02:00:00:00:de:30 dev wire0"
    counts = packets(run(*on_model(), "bash", "-ec", LIVE_HOST, QUICKSTART, neighbour).stdout)
    assert counts["in"] >= counts["out"] > 0


def test_an_interfaces_name_cannot_add_devargs():
    errors = run(QUICKSTART, "absent0,exclusive=1", status=1).stderr
    assert "not the name of an interface" in errors


def test_ctrl_c_ends_the_demo_quietly_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("RDMAPMD_SECONDS", "200")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [QUICKSTART], stdout=pipe, stderr=pipe, text=True, start_new_session=True
    ) as demo:
        while not any("packet forwarding" in f.read_text() for f in tmp_path.glob("*/*.log")):
            assert demo.poll() is None
            time.sleep(0.05)
        os.killpg(demo.pid, signal.SIGINT)
        assert demo.communicate(timeout=100)[1] == ""
    assert demo.returncode == 130
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)


def test_quickstart_shows_why_a_port_cannot_be_used():
    errors = run(*on_model(), QUICKSTART, "absent0", status=1).stderr
    assert "rdmapmd-doctor absent0" in errors


def test_the_demo_forwards_without_testpmd(monkeypatch, tmp_path):
    monkeypatch.setenv("RDMAPMD_DPDK_BINDIR", str(tmp_path))
    output = run(BUILD / "app/rdmapmd-demo").stdout
    counts = packets(output)
    assert "rdmapmd-perf forwards" in output
    assert counts["in"] == counts["out"] > 64


@pytest.mark.parametrize(
    "option", ["-Ddpdk_source=no such", "--dpdk-source=no such", "--dpdk=no such"]
)
@pytest.mark.parametrize("script", ["quickstart", "package"])
def test_a_dpdk_source_that_is_not_there_is_named(script, option):
    assert "no directory no such" in run(SOURCE / "devtools" / script, option, status=1).stderr


def test_install_deps_lists_packages_by_their_names_here():
    if not shutil.which("apt-cache"):
        pytest.skip("this is not a Debian system")
    groups = dict(line.split(":") for line in run(INSTALL_DEPS).stdout.splitlines())
    assert "meson" in groups["build"].split()
    assert "#" not in groups["test"]


def test_install_deps_leaves_out_the_distributions_dpdk_for_the_users_own(tmp_path):
    (tmp_path / "libdpdk.pc").write_text("prefix=/opt/d\nName: d\nDescription: d\nVersion: 25.11\n")
    env = os.environ | {"PKG_CONFIG_PATH": str(tmp_path)}
    listed = run(INSTALL_DEPS, "--list", "build", env=env).stdout
    assert "libibverbs-dev" in listed
    assert "dpdk" not in listed


@pytest.fixture
def without_apt(tmp_path):
    """An environment with a shell's tools, and no apt, compiler or meson."""
    for name in ("dirname", "realpath", "sed", "python3", "pkg-config"):
        (tmp_path / name).symlink_to(shutil.which(name))
    return os.environ | {"PATH": str(tmp_path)}


def test_without_apt_install_deps_stops_with_what_is_missing(without_apt):
    errors = run(INSTALL_DEPS, "build", env=without_apt, status=1).stderr
    assert "the program meson" in errors
    assert "libmlx5" not in errors


SCRIPTS = "bench check cross-arm64 dpdk-sdk in-root install-deps lint package platforms quickstart"


@pytest.mark.parametrize("script", SCRIPTS.split())
def test_each_script_answers_help_and_version_and_installs_nothing(script, without_apt):
    version = run(BUILD / "app/rdmapmd-demo", "--version").stdout.split()[-1]
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert f"rdmapmd ({version})" in (SOURCE / "debian/changelog").read_text().splitlines()[0]
    path = SOURCE / "devtools" / script
    assert run(path, "--version", env=without_apt).stdout.split()[-1] == version
    assert "usage" in run(path, "--help", env=without_apt).stdout.lower()


def in_common(commands, **options):
    return run("bash", "-c", f". devtools/common.sh; {commands}", "devtools/check", **options)


def test_a_long_step_shows_progress_and_a_failed_one_its_output():
    # Each line moves the script's clock on by ten seconds.
    step = """read() { builtin read "$@" && SECONDS=$((SECONDS + 10)); }
        quietly sh -c 'echo first; printf last; exit $0'"""
    assert re.fullmatch(r" +1\d s  first\n", in_common(f"{step} 0", cwd=SOURCE).stderr)
    assert in_common(f"{step} 3", cwd=SOURCE, status=1).stderr.endswith("\nfirst\nlast\n")


@pytest.mark.parametrize(
    ("given", "installed", "found"),
    [
        ("my dpdk", False, "my dpdk/out/meson-uninstalled"),
        ("my dpdk/out", False, "my dpdk/out/meson-uninstalled"),
        ("my dpdk", True, "prefix/lib64/pkgconfig"),
        ("prefix", True, "prefix/lib64/pkgconfig"),
    ],
)
def test_an_own_dpdk_is_found_from_its_source_build_or_prefix(tmp_path, given, installed, found):
    plugins = "prefix/lib64/dpdk/pmds-26.0"
    files = {
        "my dpdk/out/meson-uninstalled/libdpdk-uninstalled.pc": "srcdir=/my\\ dpdk\n",
        "my dpdk/out/lib/librte_ethdev.so": "",
        "my dpdk/out/rte_build_config.h": f'#define RTE_EAL_PMD_PATH "{tmp_path / plugins}"\n',
    } | ({"prefix/lib64/pkgconfig/libdpdk.pc": "", f"{plugins}/a.so": ""} if installed else {})
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    script = f'take_dpdk_options --dpdk "{tmp_path / given}"; '
    script += 'echo "${PKG_CONFIG_PATH%%:*}|${RDMAPMD_DPDK_SOURCE:-}"'
    path, source = in_common(script, cwd=SOURCE).stdout.strip().split("|")
    assert path == str(tmp_path / found)
    assert given == "prefix" or source == "/my dpdk"


CMOCKA = """\
[ RUN      ] a
[       OK ] a
[ RUN      ] b
[  SKIPPED ] b
[  PASSED  ] 1 test(s).
[  SKIPPED ] 1 test(s), listed below:
[  SKIPPED ] b
"""


PYTEST = "PASSED t.py::a[x y]\nFAILED t.py::b - assert 0\nSKIPPED [2] t.py:3: why\n"


@pytest.mark.parametrize(
    ("output", "exit_status", "line"),
    [
        ("", 0, "0 passed, 1 failed, 0 skipped"),
        ("", 77, "0 passed, 0 failed, 1 skipped"),
        (CMOCKA, 0, "1 passed, 0 failed, 1 skipped"),
        (CMOCKA, 70, "1 passed, 1 failed, 1 skipped"),
        (PYTEST, 1, "1 passed, 2 failed, 2 skipped"),
    ],
)
def test_each_case_is_counted_and_no_failure_is_hidden(tmp_path, output, exit_status, line):
    program = ["sh", "-c", 'printf %s "$1"; exit "$2"', "sh", output, str(exit_status)]
    failed = exit_status not in (0, 77)
    report = run(SOURCE / "test/support/tap.py", *program, status=int(failed)).stdout
    result = "FAIL" if failed else "SKIP" if exit_status else "OK"
    log = tmp_path / "testlog.json"
    log.write_text(json.dumps({"name": "t", "result": result, "stdout": report}) + "\n")
    status = int(" 0 failed" not in line)
    assert run(sys.executable, SOURCE / "devtools/tally.py", log, status=status).stdout.endswith(
        line + "\n"
    )
