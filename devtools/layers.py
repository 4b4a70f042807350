# SPDX-License-Identifier: BSD-3-Clause
"""Check the structure that doc/architecture.md describes. Usage: layers.py [TOP]."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

DRIVER = "drivers/net/rdmapmd"
MODEL = "app/sim"
# These need only be free of circles.
PROGRAMS = ["app/doctor", "app/perf"]

# A folder may use those of a lower rank, and the headers at the top of its tree.
RANKS = {
    DRIVER: {
        "os": 0,
        "nic": 1,
        "mem": 2,
        "rx": 3,
        "tx": 3,
        "port": 4,
        "flow": 5,
        "secondary": 5,
        "ethdev": 6,
        "pci": 7,
    },
    MODEL: {"core": 0, "common": 1, "guest": 2, "preload": 3, "pci": 3, "launcher": 4},
}

# What only one place of the driver may know.
CONFINED = {
    "nic/": re.compile(r"\b(?:ibv|IBV|mlx5|MLX5|mlx5dv|MLX5DV)_\w+|<infiniband/"),
    "pci/pci.c": re.compile(r"\bRTE_INIT\w*"),
    "mem/cache.h": re.compile(r"\blocal_cache\b|\bcache\w*->(?:len|objs|size|flushthresh)\b"),
}

INCLUDE = re.compile(r'^#include "(.+)"', re.M)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\])*"', re.S)
DEFINITION = re.compile(r"^(?!static)\w[^\n(]*\n(\w+)\([^;{]*\)\n\{", re.M)
PROTOTYPE = re.compile(r"^\w[^;{}#]*\);$", re.M)


def code_of(file: Path) -> str:
    return COMMENT_OR_STRING.sub("", file.read_text())


def dependencies(root: Path, files: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Yield each file with each that it includes, or whose functions it uses."""
    definers: dict[str, list[Path]] = {}
    for file in files:
        for name in DEFINITION.findall(code_of(file)):
            definers.setdefault(name, []).append(file)
    for file in files:
        for name in INCLUDE.findall(file.read_text()):
            found = [path for path in (file.parent / name, root / name) if path.exists()]
            if found:
                yield file, found[0].resolve()
        code = PROTOTYPE.sub("", code_of(file))
        for word in set(re.findall(r"(?<![\w.>*])\w+_\w+(?=\s*[(,;)])", code)):
            # Programs of one tree may each have their own function of a name.
            if len(definers.get(word, [])) == 1 and not re.search(rf"^{word}\(", code, re.M):
                yield file, definers[word][0]


def check_tree(root: Path, ranks: dict[str, int] | None) -> Iterator[str]:
    files = sorted(root.glob("*/*.[ch]" if ranks else "**/*.[ch]"))
    if not files:
        yield f"{root}: there is nothing to check"
    uses = sorted(set(dependencies(root, files)))
    if ranks:
        for folder in sorted({file.parent.name for file in files} - ranks.keys()):
            yield f"{root / folder}: this folder has no rank"
        for user, used in uses:
            here, there = user.parent.name, used.parent.name
            if used.parent != root and here != there and ranks.get(there, 99) >= ranks.get(here, 0):
                yield f"{user}: {here}/ may not use {there}/{used.name}"
    graph: dict[str, set[str]] = {}
    for pair in uses:
        module, other = (f"{file.parent.name}/{file.stem}" for file in pair)
        if module != other:
            graph.setdefault(module, set()).add(other)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield f"{root}: a circle: {' -> '.join(reversed(error.args[1]))}"


def check_confinement(root: Path) -> Iterator[str]:
    for file in sorted(root.glob("*/*.[ch]")):
        for place, pattern in CONFINED.items():
            found = pattern.search(code_of(file))
            if found and not str(file.relative_to(root)).startswith(place):
                yield f"{file}: only {place} may use {found[0].rstrip('(, ')}"


def main() -> int:
    top = Path(sys.argv[1] if len(sys.argv) > 1 else ".").resolve()
    faults = list(check_confinement(top / DRIVER))
    for tree in [*RANKS, *PROGRAMS]:
        faults += check_tree(top / tree, RANKS.get(tree))
    for fault in faults:
        print(fault.removeprefix(f"{top}/"))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
