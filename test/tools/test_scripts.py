# SPDX-License-Identifier: BSD-3-Clause

import json
import os
import re
import shutil
import sys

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


def test_quickstart_fails_on_a_port_where_nothing_arrives():
    result = run(*on_model(), QUICKSTART, "sim0", status=1)
    assert "takes all of sim0's traffic" in result.stdout
    assert "no packets flowed" in result.stderr


def test_quickstart_forwards_what_arrives_on_a_named_port():
    # The kernel asks for a neighbour's address on wire0, again and again.
    script = """
        ip address add 198.18.0.1/24 dev wire0
        echo 50 >/proc/sys/net/ipv4/neigh/wire0/retrans_time_ms
        ping -q -i 0.05 -w 200 -I wire0 198.18.0.2 >/dev/null 2>&1 &
        trap 'kill $!' EXIT
        "$0" sim0
    """
    counts = packets(run(*on_model(), "sh", "-ec", script, QUICKSTART).stdout)
    assert counts["in"] >= counts["out"] > 0


def test_quickstart_shows_why_a_port_cannot_be_used():
    errors = run(*on_model(), QUICKSTART, "absent0", status=1).stderr
    assert "rdmapmd-doctor absent0" in errors


def test_the_demo_forwards_without_a_testpmd_that_can_load_a_driver(monkeypatch, tmp_path):
    monkeypatch.setenv("RDMAPMD_DPDK_BINDIR", str(tmp_path))
    output = run(BUILD / "app/rdmapmd-demo").stdout
    counts = packets(output)
    assert "rdmapmd-perf forwards" in output
    assert counts["in"] == counts["out"] > 64


@pytest.mark.parametrize("option", ["-Ddpdk_source=no such", "--dpdk-source=no such"])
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


@pytest.mark.parametrize("script", ["quickstart", "package", "bench", "install-deps", "platforms"])
def test_each_script_tells_the_projects_version(script):
    version = run(BUILD / "app/rdmapmd-demo", "--version").stdout.split()[-1]
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert run(SOURCE / "devtools" / script, "--version").stdout.split()[-1] == version


def test_sdk_headers_of_another_version_are_refused(tmp_path):
    (tmp_path / "VERSION").write_text("21.11.0\n")
    result = run(SOURCE / "devtools/dpdk-sdk", "22.11.1", tmp_path / "out", tmp_path, status=1)
    assert "is DPDK 21.11.0, but the installed library is 22.11.1" in result.stderr


CMOCKA = """\
[ RUN      ] a
[       OK ] a
[ RUN      ] b
[  SKIPPED ] b
[  PASSED  ] 1 test(s).
[  SKIPPED ] 1 test(s), listed below:
[  SKIPPED ] b
"""


@pytest.mark.parametrize(
    ("result", "output", "line"),
    [
        ("OK", "", "1 passed, 0 failed, 0 skipped"),
        ("SKIP", "", "0 passed, 0 failed, 1 skipped"),
        ("OK", CMOCKA, "1 passed, 0 failed, 1 skipped"),
        ("FAIL", CMOCKA, "1 passed, 1 failed, 1 skipped"),
        ("FAIL", "2 failed, 5 passed, 1 error in 0.31s\n", "5 passed, 3 failed, 0 skipped"),
        ("TIMEOUT", "", "0 passed, 1 failed, 0 skipped"),
    ],
)
def test_tally_counts_cases_and_never_hides_a_failure(tmp_path, result, output, line):
    log = tmp_path / "testlog.json"
    log.write_text(json.dumps({"name": "t", "result": result, "stdout": output}) + "\n")
    status = int(" 0 failed" not in line)
    assert run(sys.executable, SOURCE / "devtools/tally.py", log, status=status).stdout.endswith(
        line + "\n"
    )
