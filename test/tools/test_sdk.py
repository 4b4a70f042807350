# SPDX-License-Identifier: BSD-3-Clause
"""How DPDK's driver headers are fetched, and proved to fit the installed library."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import pytest
from programs import BUILD, SOURCE, run

SDK = SOURCE / "devtools/dpdk-sdk"
VERSION = run("pkg-config", "--modversion", "libdpdk").stdout.strip()
SERIES, _, POINT = VERSION.rpartition(".")

pytestmark = pytest.mark.skipif(
    not shutil.which("apt-get")
    or run("pkg-config", "--variable=prefix", "libdpdk").stdout != "/usr\n",
    reason="DPDK is not from a Debian package",
)


def source_tree(path, version):
    """The installed DPDK's headers, in a tree that claims this version."""
    for header in re.findall(r"(?m)^\t(\S+\.h)$", SDK.read_text()):
        (path / header).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILD / "dpdk-sdk" / Path(header).name, path / header)
    (path / "VERSION").write_text(version + "\n")
    return path


def later(points):
    return f"{SERIES}.{int(POINT) + points}"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty apt repository, the only one that apt knows. The cache is empty too."""
    path = tmp_path / "repository"
    path.mkdir()
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/0000any.sources").write_text(
        f"Types: deb\nURIs: file:{path}\nSuites: ./\nTrusted: yes\n"
    )
    (tmp_path / "apt.conf").write_text(
        f'Dir::Etc::SourceList "/dev/null"; Dir::Etc::SourceParts "{tmp_path}/parts";'
    )
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("RDMAPMD_DPDK_SOURCE", raising=False)
    return path


def publish(repository, version):
    """Adds a source package, and returns its archive."""
    tree = source_tree(repository / "tree", version.partition("-")[0])
    archive = Path(shutil.make_archive(repository / f"dpdk_{version}", "gztar", repository, "tree"))
    shutil.rmtree(tree)

    def line(file, digest):
        data = file.read_bytes()
        return f" {hashlib.new(digest, data).hexdigest()} {len(data)} {file.name}\n"

    dsc = repository / f"dpdk_{version}.dsc"
    dsc.write_text(f"Format: 1.0\nSource: dpdk\nVersion: {version}\nFiles:\n{line(archive, 'md5')}")
    with open(repository / "Sources", "a") as index:
        index.write(f"Package: dpdk\nVersion: {version}\nDirectory: .\nChecksums-Sha256:\n")
        index.write(line(dsc, "sha256") + line(archive, "sha256") + "\n")
    return archive


def installed_package():
    return run("dpkg-query", "-W", "-f", "${source:Version}\n", "libdpdk-dev").stdout.split()[0]


def copy(output, source="", **options):
    return run(SDK, "--copy", VERSION, output, source, **options)


def test_the_build_downloads_nothing_and_names_the_missing_step(repository, tmp_path):
    publish(repository, installed_package())
    assert "Run devtools/dpdk-sdk first" in copy(tmp_path / "out", status=1).stderr


def test_the_installed_version_comes_from_any_repository_that_apt_has(repository, tmp_path):
    publish(repository, f"{VERSION}-99")
    publish(repository, installed_package())
    run(SDK)
    assert copy(tmp_path / "out").stdout == "exact\n"
    assert (tmp_path / "out/ethdev_driver.h").exists()


def test_the_nearest_version_that_is_served_stands_in(repository, tmp_path):
    publish(repository, installed_package()).unlink()
    publish(repository, f"{later(10)}-1")
    publish(repository, f"{later(2)}-1")
    assert f"The nearest is {later(2)}-1" in run(SDK).stderr
    assert copy(tmp_path / "out").stdout == "near\n"


def test_another_series_never_stands_in(repository, tmp_path):
    publish(repository, "21.11.0-1")
    assert f"serves the source of DPDK {SERIES}" in run(SDK, status=1).stderr
    assert list((tmp_path / "cache/rdmapmd").iterdir()) == []
    errors = copy(tmp_path / "out", source_tree(tmp_path / "old", "21.11.0"), status=1).stderr
    assert f"is DPDK 21.11.0, but the installed library is {VERSION}" in errors


def edit(tree, header, pattern, replacement):
    (path,) = tree.rglob(header)
    text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.DOTALL)
    assert count == 1
    path.write_text(text)


def test_meson_takes_near_headers_only_if_they_fit(tmp_path):
    tree = source_tree(tmp_path / "dpdk", later(1))
    setup = ["meson", "setup", tmp_path / "build", SOURCE, "-Dapps=false", f"-Ddpdk_source={tree}"]
    run(*setup)
    edit(tree, "ethdev_driver.h", r"(mtu_set_t +mtu_set;)", r"void *added; \1")
    assert "do not fit the installed DPDK" in run(*setup, "--reconfigure", status=1).stdout


@pytest.mark.parametrize(
    ("header", "pattern", "replacement"),
    [
        ("ethdev_driver.h", r"(\w+ +fec_get;)(.*?)(\w+ +fec_set;)", r"\3\2\1"),
        ("ethdev_driver.h", r"(uint16_t mtu;)", r"uint64_t added; \1"),
        ("ethdev_driver.h", r"(void \*security_ctx;)", r"\1 char added[64];"),
        ("rte_flow_driver.h", r"(int \(\*configure\))", r"void *added; \1"),
        ("dev_driver.h", r"(int numa_node;)", r"void *added; \1"),
        ("bus_pci_driver.h", r"(rte_pci_remove_t \*remove;)", r"\1 void *added;"),
        ("bus_vdev_driver.h", r"(rte_vdev_remove_t \*remove;)", r"void *added; \1"),
    ],
    ids=["swapped ops", "port data", "port size", "flow ops", "device", "pci", "vdev"],
)
def test_the_probe_notices_a_structure_that_differs(tmp_path, header, pattern, replacement):
    headers = shutil.copytree(BUILD / "dpdk-sdk", tmp_path / "headers")
    edit(headers, header, pattern, replacement)
    flags = ["-D_GNU_SOURCE", "-DALLOW_EXPERIMENTAL_API", "-DALLOW_INTERNAL_API", f"-I{headers}"]
    flags += run("pkg-config", "--cflags", "--libs", "libdpdk").stdout.split()
    flags += ["-lrte_bus_pci", "-lrte_bus_vdev"]
    probe = tmp_path / "probe"
    run("cc", SOURCE / "devtools/abi_probe.c", "-o", probe, *flags)
    assert os.spawnl(os.P_WAIT, probe, probe) != 0
