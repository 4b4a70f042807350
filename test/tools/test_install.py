# SPDX-License-Identifier: BSD-3-Clause

import json
import os
import re
import shutil

import pytest
from programs import BUILD, on_model, run


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    path = tmp_path_factory.mktemp("root")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", path)
    return path


def one(root, name):
    (path,) = root.rglob(name)
    return path


def test_the_driver_lands_among_dpdks_plug_ins(root):
    place = "/" / one(root, "librte_net_rdmapmd.so").parent.relative_to(root)
    assert list(place.glob("librte_bus_vdev.so*"))


def test_pmdinfo_shows_the_devargs(root):
    tool = ["/usr/bin/python3", run("which", "dpdk-pmdinfo.py").stdout.strip()]
    (info,) = json.loads(run(*tool, one(root, "librte_net_rdmapmd.so")).stdout)
    assert info["name"] == "net_rdmapmd"
    assert {"iface", "mac", "mp2mr_size", "max_pinned"} <= set(
        re.findall(r"(\w+)=", info["params"])
    )


def test_only_the_public_functions_are_exported(root):
    table = run("nm", "-D", "--defined-only", one(root, "librte_net_rdmapmd.so")).stdout
    names = re.findall(r" [^A] (\w+)", table)
    assert names
    assert all(name.startswith("rte_pmd_rdmapmd_") for name in names)


@pytest.mark.parametrize(
    ("name", "option"),
    [("sim", "cable"), ("doctor", "json"), ("perf", "rate"), ("demo", "version")],
)
def test_each_program_has_a_man_page(root, name, option):
    assert rf"\-\-{option}" in one(root, f"rdmapmd-{name}.1").read_text()


def test_installed_programs_run_together(root):
    env = os.environ | {"LD_LIBRARY_PATH": str(one(root, "librte_net_rdmapmd.so").parent)}
    command = [one(root, "rdmapmd-sim"), "--", one(root, "rdmapmd-doctor")]
    assert "Ready." in run(*command, env=env).stdout


def test_the_manual_is_installed_with_its_links_whole(root):
    manual = one(root, "README.md")
    links = re.findall(r"\]\((doc/[^)#]+)", manual.read_text())
    assert "doc/install.md" in links
    assert [link for link in links if not (manual.parent / link).exists()] == []


def test_a_program_builds_with_pkg_config(root, tmp_path):
    source = tmp_path / "main.c"
    source.write_text(
        "#include <rte_pmd_rdmapmd.h>\n"
        "int main(void) { return rte_pmd_rdmapmd_register_mempool(0, 0, 0); }\n"
    )
    env = os.environ | {"PKG_CONFIG_PATH": str(one(root, "rdmapmd.pc").parent)}
    flags = run("pkg-config", "--cflags", "--libs", "rdmapmd", env=env).stdout.split()
    staged = [f"{f[:2]}{root}{f[2:]}" for f in flags if f.startswith(("-I", "-L"))]
    run("cc", "-DALLOW_EXPERIMENTAL_API", source, "-o", tmp_path / "main", *staged, *flags)
    assert "librte_net_rdmapmd.so" in run("readelf", "-d", tmp_path / "main").stdout


def test_a_checkout_keeps_an_installed_driver_out(root, tmp_path):
    plugins = "/" / one(root, "librte_net_rdmapmd.so").parent.relative_to(root)
    copy = shutil.copytree(plugins, tmp_path / "plugins", symlinks=True)
    fatal = "void _exit(int); __attribute__((constructor)) void loaded(void) { _exit(42); }"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", copy / "librte_net_rdmapmd.so", input=fatal)
    mount = 'mount --bind "$0" "$1"; shift; exec "$@"'
    user = ["--map-root-user"] if os.geteuid() else []
    installed = ["unshare", *user, "--mount", "sh", "-ec", mount, copy, plugins]
    eal = ["--no-huge", "--no-pci", "--no-shconf"]
    run(*installed, "dpdk-testpmd", *eal, status=42)
    run(*installed, "env", "RDMAPMD_SECONDS=1", BUILD / "app/rdmapmd-demo")


def test_a_static_program_loads_the_plug_in_for_such_programs(root, tmp_path):
    source = """
        #include <rte_ethdev.h>
        int main(int argc, char **argv)
        {
            return rte_eal_init(argc, argv) < 0 || rte_eth_dev_count_avail() != 1;
        }
    """
    flags = run("pkg-config", "--static", "--cflags", "--libs", "libdpdk").stdout.split()
    # DPDK's other drivers would only make the link slow.
    flags = [f for f in flags if not re.match(r"-l:librte_(?!bus_pci|bus_vdev|ip_frag)\w+_", f)]
    run("cc", "-xc", "-", "-o", tmp_path / "main", *flags, input=source)
    assert "librte_eal" not in run("readelf", "-d", tmp_path / "main").stdout
    plugin = one(root, "librte_net_rdmapmd_for_static.so")
    eal = ["--no-huge", "--no-pci", "--no-shconf", "--vdev", "net_rdmapmd0,iface=sim0"]
    env = os.environ | {"LD_LIBRARY_PATH": str(plugin.parent)}
    run(*on_model(), tmp_path / "main", "-d", plugin.name, *eal, env=env)
