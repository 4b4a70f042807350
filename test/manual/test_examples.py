# SPDX-License-Identifier: BSD-3-Clause
"""The manual's commands run on the model, and its C compiles."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from stock.program import Program, lcores, new_prefix, run
from stock.testpmd import COMPLAINT, PROMPT

SOURCE = Path(os.environ["RDMAPMD_SOURCE"])
BUILD = Path(os.environ["RDMAPMD_BUILD"])
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("doc/*.md"))]

# Commands that are not run from here, and what stands for each.
ELSEWHERE = {
    r"^docker |pktgen ": "nothing: the manual says that it needs a program that is not packaged",
    r"devtools/|meson test|test/kernel/run|build/test/|--kernel": "the suites themselves",
    r"^(update-alternatives|ovs-\w+|systemctl) ": "test/stock/test_ovs.py",
    r"dpdk-proc-info|dpdk-dumpcap": "test/stock/test_secondary.py",
    r"^cc main\.c": "test/pci/test_variable.py",
    r"--program ": "test/tools/test_doctor_programs.py",
    r"^rdmapmd-demo| \.\.\.$|^export ": "test/tools/test_install.py",
    r"--mode round-trip --": "test/tools/test_perf.py, which gives it a peer",
}

# From a host with a NIC, hugepages and many cores to the model.
EAL = "--iova-mode=va -d librte_net_rdmapmd.so"
CORES = " ".join(f"'{word}'" for word in lcores(0, 1))
ADAPTATIONS = [
    (r"\b(ens1f0|eth2)\b", "sim0"),
    (r"\b(ens1f1|eth3)\b", "sim1"),
    (r"\bbuild/app/| -d build/\S+| -l [\d,-]+| --no-huge -m \d+| --file-prefix \w+", ""),
    (r"-a (0000:af:00.\d)(?!\S*dv_flow_en)", r"-a \1,dv_flow_en=0"),
    (r"--duration \d+", "--duration 0.2"),
    (r"--report \S+\.md", "--report PREFIX.md --duration 0.2 --trial soak"),
    (r"--lcores 2-5", "--lcores 0"),
    (r"--register 2G", "--register 64M"),
    (r" --stats-period \d+", " -i"),
    (r"(dpdk-testpmd|rdmapmd-perf) ", rf"\1 {CORES} {EAL} --no-huge -m 512 --file-prefix PREFIX "),
]
if run("pkg-config", "--modversion", "libdpdk") >= "23.11":
    ADAPTATIONS.append((r"slave=", "member="))


def blocks(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())


def commands():
    """Each command, with the variables set before it and what is typed at its prompt."""
    for page in PAGES:
        found, variables = [], ""
        for language, text in blocks(page):
            lines = re.sub(r"(?m)\s*\\\n\s*|(^| +)# .*", " ", text).splitlines()
            if language == "sh":
                for line in filter(None, map(str.strip, lines)):
                    if re.fullmatch(r'\w+="[^"]*"', line):
                        variables += line + "; "
                    elif not any(re.search(pattern, line) for pattern in ELSEWHERE):
                        found.append((variables + line, []))
            elif language == "" and re.match(r"testpmd> |port stop", text):
                found[-1][1].extend(line.removeprefix("testpmd> ") for line in lines)
        for number, example in enumerate(found):
            yield pytest.param(*example, id=f"{page.stem}-{number}")


@pytest.mark.parametrize(("command", "typed"), list(commands()))
def test_the_command_works(command, typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for pattern, replacement in ADAPTATIONS:
        command = re.sub(pattern, replacement, command)
    command = command.replace("PREFIX", new_prefix())
    model = [] if "rdmapmd-sim" in command else [BUILD / "app/rdmapmd-sim", "--"]
    env = {"PATH": f"{BUILD / 'app'}:{os.environ['PATH']}:/usr/sbin"}
    with Program(*model, "bash", "-c", command, env=env) as program:
        if "dpdk-testpmd" in command:
            program.expect(r"Port \d: \w\w:")
            program.expect(PROMPT + "|Press enter")
            for line in typed:
                program.type(line)
                assert not COMPLAINT.search(program.expect(PROMPT)), program.output
            program.type("quit")
        elif command.endswith("bash"):
            program.type("exit")
        program.wait()


C_CONTEXT = """
#include <rte_ethdev.h>
#include <rte_mbuf_dyn.h>
#include <rdmapmd_sim.h>
INCLUDES
struct rte_mempool *pool, *headers, *payloads;
struct rte_mbuf *mbuf, *mbufs[32];
struct rdmapmd_sim_frame frames[32];
uint16_t port, port_id, count;
int timestamp_offset;
size_t length;
char buffer[64];
void example(int socket) { BODY }
"""


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(text, id=page.stem)
        for page in PAGES
        for language, text in blocks(page)
        if language == "c"
    ],
)
def test_the_c_compiles(code):
    includes = "".join(re.findall(r"#include.*\n", code))
    source = C_CONTEXT.replace("INCLUDES", includes).replace("BODY", code.replace(includes, ""))
    flags = subprocess.check_output(["pkg-config", "--cflags", "libdpdk"], text=True).split()
    flags += [f"-I{SOURCE}/app/sim", f"-I{SOURCE}/drivers/net/rdmapmd", "-DALLOW_EXPERIMENTAL_API"]
    run("cc", "-Werror", "-fsyntax-only", "-xc", "-", *flags, input=source)
