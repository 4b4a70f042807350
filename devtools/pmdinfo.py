# SPDX-License-Identifier: BSD-3-Clause
# Some releases of pyelftools claim to be typed, and are not.
# mypy: allow-untyped-calls
"""Write the C file that holds the string which dpdk-pmdinfo.py shows.

Usage: pmdinfo.py OUTPUT OBJECT...

DPDK's registration macros leave the driver's name, devargs and kernel modules in the objects.
DPDK's own generator is not part of its installed files.
"""

import json
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

FIELDS = {
    "this_pmd_name": "name",
    "_param_string_export": "params",
    "_kmod_dep_export": "kmod",
}


def registered_strings(path: str) -> dict[str, str]:
    found = {}
    with open(path, "rb") as stream:
        elf = ELFFile(stream)
        table = elf.get_section_by_name(".symtab")
        for symbol in table.iter_symbols() if table else ():
            for marker, field in FIELDS.items():
                if marker in symbol.name and symbol["st_info"]["type"] == "STT_OBJECT":
                    data = elf.get_section(symbol["st_shndx"]).data()[symbol["st_value"] :]
                    found[field] = data.partition(b"\0")[0].decode()
    return found


def main(output: str, objects: list[str]) -> None:
    info: dict[str, object] = {"pci_ids": []}
    for path in objects:
        info.update(registered_strings(path))
    if "name" not in info:
        sys.exit("pmdinfo: no object registers a driver")
    literal = json.dumps("PMD_INFO_STRING= " + json.dumps(info))
    Path(output).write_text(f"static const char pmd_info[] __attribute__((used)) = {literal};\n")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
