# SPDX-License-Identifier: BSD-3-Clause
"""Would a program, with its libraries, load the driver? The programs here are never run."""

import json
import os
import shutil
from pathlib import Path

import pytest
from programs import BUILD, DOCTOR, PERF, doctor, failures, run


def pkg_config(*arguments):
    return run("pkg-config", *arguments).stdout.strip()


LIBDIR = Path(pkg_config("--variable=libdir", "libdpdk"))
EAL = (LIBDIR / "librte_eal.so").resolve()
ABI = EAL.name.removeprefix("librte_eal.so.")
STATIC = [LIBDIR / "librte_eal.a", "-Wl,--unresolved-symbols=ignore-all"]


def build(path, *flags, code="int rte_eal_init(void); int main(void) { return rte_eal_init(); }"):
    run("cc", "-s", "-xc", "-", "-xnone", "-o", path, *flags, input=code)
    return path


def with_own_dpdk(folder, abi):
    """A program whose EAL has that ABI, and the plug-in directory `plugins`."""
    soname = f"librte_eal.so.{abi.split('.')[0]}"
    mark = f'char mark[] = "DPDK_PLUGIN_PATH={folder}/plugins";'
    code = mark + "int rte_eal_init(void) { return 0; }"
    eal = build(folder / f"librte_eal.so.{abi}", "-shared", f"-Wl,-soname,{soname}", code=code)
    (folder / soname).symlink_to(eal)
    (folder / "plugins").mkdir()
    return build(folder / "dpdk-testpmd", eal, f"-Wl,-rpath,{folder}")


def verdict(program, status, **options):
    output = run(DOCTOR, "--json", "--program", program, status=status, **options).stdout
    (subject,) = json.loads(output)["programs"]
    (check,) = subject["checks"]
    return f"{check['detail']}. {check.get('remedy', {}).get('host')}"


def not_ready_with(testpmd):
    env = os.environ | {"PATH": f"{testpmd.parent}:{os.environ['PATH']}"}
    report = doctor("", status=1, env=env)
    return [program["path"] for program in report["programs"] if not program["ready"]]


def test_a_program_that_is_linked_with_the_driver_loads_it():
    assert "it is linked with" in verdict(PERF, 0)
    assert "it is linked with" in verdict(PERF.name, 0, cwd=PERF.parent)


def test_a_static_program_does_not_and_such_a_testpmd_is_not_ready(tmp_path):
    program = build(tmp_path / "dpdk-testpmd", *STATIC)
    said = verdict(program, 1)
    assert "static DPDK" in said
    assert "pkg-config --static --libs rdmapmd" in said
    assert Path(said.split("-d ")[1]).samefile(BUILD / "drivers/librte_net_rdmapmd_for_static.so")
    assert not_ready_with(program) == [str(program)]


def test_a_static_dpdk_is_found_in_a_library_too(tmp_path):
    library = build(tmp_path / "libstack.so", "-shared", "-fPIC", *STATIC)
    program = build(tmp_path / "a b; c", library, *STATIC[1:], f"-Wl,-rpath,{tmp_path}")
    assert f"static DPDK is linked into {library}" in verdict(program, 1)


def test_a_relinked_static_program_has_the_driver(tmp_path):
    driver = [
        "-Wl,--whole-archive",
        BUILD / "drivers/librte_net_rdmapmd.a",
        "-Wl,--no-whole-archive",
    ]
    assert "it is linked into" in verdict(build(tmp_path / "program", *driver, *STATIC), 0)


@pytest.mark.parametrize("abi", ["99.0", ABI.split(".")[0] + ".9"])
def test_a_program_for_another_dpdk_does_not_and_such_a_testpmd_is_not_ready(tmp_path, abi):
    program = with_own_dpdk(tmp_path, abi)
    said = verdict(program, 1)
    assert f"has ABI {abi}, and this driver is built for ABI {ABI}" in said
    assert "PKG_CONFIG_PATH" in said
    assert not_ready_with(program) == [str(program)]


def test_the_driver_must_be_in_the_programs_own_plug_in_directory(tmp_path):
    program = with_own_dpdk(tmp_path, ABI)
    said = verdict(program, 1)
    assert f"its plug-in directory is {tmp_path}/plugins" in said
    assert f"-d {BUILD.resolve()}/drivers/librte_net_rdmapmd.so" in said

    # One of DPDK's own libraries stands for a driver in a place that EAL trusts.
    plugin = tmp_path / "plugins/librte_net_rdmapmd.so"
    plugin.symlink_to(LIBDIR / "librte_mbuf.so")
    assert f"it loads {plugin} by itself" in verdict(program, 0)

    plugin.unlink()
    shutil.copy(LIBDIR / "librte_mbuf.so", plugin)
    plugin.parent.chmod(0o777)
    assert f"anyone may write to {plugin.parent}" in verdict(program, 1)


def test_an_installed_driver_for_another_dpdk_is_named(tmp_path):
    program = with_own_dpdk(tmp_path, "99.0")
    (tmp_path / "plugins/librte_net_rdmapmd.so").symlink_to(LIBDIR / "librte_mbuf.so")
    assert "another DPDK" in verdict(program, 1)
    (tmp_path / "librte_eal.so.99").unlink()
    assert "librte_eal.so.99 is not found" in verdict(program, 1)


@pytest.mark.parametrize(
    ("contents", "said"), [("#!/bin/sh\n", "a script"), ("", "not a program"), (None, "No such")]
)
def test_what_is_no_program_is_named(tmp_path, contents, said):
    if contents is not None:
        (tmp_path / "file").write_text(contents)
    assert said in verdict(tmp_path / "file", 1)


def test_a_name_is_looked_for_on_the_path():
    assert "does not use DPDK" in verdict("sh", 1)


@pytest.mark.parametrize("version", ["60.0", "60.1", "60.2", "61.0", "61.1", "62.0", "63.0"])
def test_an_rdma_core_with_another_flow_action_structure_is_not_ready(tmp_path, version):
    wide = {"60.0", "60.1", "61.0", "62.0"}
    built = pkg_config("--modversion", "libmlx5").split(".", 2)[2]
    copy = tmp_path / f"libmlx5.so.1.25.{version}"
    shutil.copy(Path(pkg_config("--variable=libdir", "libmlx5")) / "libmlx5.so.1", copy)
    (tmp_path / "libmlx5.so.1").symlink_to(copy)
    env = os.environ | {"LD_LIBRARY_PATH": f"{tmp_path}:{os.environ['LD_LIBRARY_PATH']}"}
    differs = (version in wide) != (built in wide)
    result = run(DOCTOR, "--json", "--program", PERF, env=env, status=int(differs))
    report = json.loads(result.stdout)
    assert report["host"]["rdma_core"] == version
    if differs:
        assert "60.0, 60.1, 61.0 and 62.0" in failures(report)["rdma-core"]["detail"]
