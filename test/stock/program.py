# SPDX-License-Identifier: BSD-3-Clause
"""A program on a terminal, and the EAL arguments that put it on the model's ports."""

import itertools
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import tty

# Generous, because it is only ever reached by a test that fails.
DEADLINE = int(os.environ.get("RDMAPMD_TEST_DEADLINE", "60"))
# Set this to see whether net_mlx5 passes a test too.
NET_MLX5 = "RDMAPMD_TEST_NET_MLX5" in os.environ

DPDK_RELEASE = tuple(
    map(int, subprocess.check_output(["pkg-config", "--modversion", "libdpdk"]).split(b".")[:2])
)
WITHOUT_DEVX = "dv_flow_en=0" + (",txq_mem_algn=0" if DPDK_RELEASE >= (25, 7) else "")

_prefixes = itertools.count()


def wait_until(condition, what):
    end = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < end, f"timed out waiting for {what}"
        time.sleep(0.01)
    return result


def run(*command, **options):
    """Run a command that must succeed, and return its output."""
    done = subprocess.run(
        [str(word) for word in command],
        input=options.pop("input", ""),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=options.pop("timeout", DEADLINE),
        **options,
    )
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}"
    return done.stdout


def inject(fault):
    run(os.environ["RDMAPMD_SIM"], "--inject", fault)


def telemetry(prefix, *questions):
    """What the program with this file prefix answers to DPDK's telemetry client."""
    client = (sys.executable, shutil.which("dpdk-telemetry.py"), "-f", prefix)
    lines = run(*client, input="\n".join(questions)).splitlines()
    return [json.loads(line).popitem()[1] for line in lines]


def preloading(*libraries):
    return {"LD_PRELOAD": " ".join([os.environ["LD_PRELOAD"], *libraries])}


def new_prefix():
    return f"p{next(_prefixes)}"


def lcores(*numbers):
    """Lcores that may each run on any CPU, so that a test needs no CPU of its own."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    return ["--lcores", ",".join(f"{number}@({cpus})" for number in numbers)]


def no_hugepages(megabytes=128, prefix=None):
    return ["--no-huge", "-m", str(megabytes), "--file-prefix", prefix or new_prefix()]


def hugepages(prefix):
    # DPDK's usual address is not free under AddressSanitizer.
    place = ["--base-virtaddr=0x200000000000", "--huge-dir", os.environ["RDMAPMD_HUGE_DIR"]]
    return [*place, "--file-prefix", prefix]


def driver():
    return ["--iova-mode=va"] + ([] if NET_MLX5 else ["--no-pci", "-d", "librte_net_rdmapmd.so"])


def device_name(port):
    return f"0000:af:00.{port}" if NET_MLX5 else f"net_rdmapmd{port}"


def device(port, devargs=""):
    binding = WITHOUT_DEVX if NET_MLX5 else f"iface=sim{port}"
    return ",".join(filter(None, [device_name(port), binding, devargs]))


def ports(*numbers, devargs=""):
    option = "-a" if NET_MLX5 else "--vdev"
    return driver() + [word for port in numbers for word in (option, device(port, devargs))]


class Program:
    """Its output is always drained, so that it never blocks on a full terminal."""

    def __init__(self, *command, env=None):
        self.command_line = [str(word) for word in command]
        self.output = ""
        self._read_to = 0
        self._ended = False
        self._changed = threading.Condition()
        self._terminal, far_end = pty.openpty()
        tty.setraw(far_end)
        # A program that polls must not keep the test and the model's launcher off the CPU.
        self.process = subprocess.Popen(
            ["nice", "-n", "5", *self.command_line],
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
            env=os.environ | (env or {}),
        )
        os.close(far_end)
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._reader.start()

    def _drain(self):
        while not self._ended:
            try:
                text = os.read(self._terminal, 65536).decode(errors="replace")
            except OSError:
                text = ""
            with self._changed:
                self.output += text.replace("\r", "")
                self._ended = not text
                self._changed.notify_all()

    def _report(self, problem):
        return "\n".join([problem, " ".join(self.command_line), *self.output.splitlines()[-30:]])

    def expect(self, pattern):
        """Wait for the pattern in the unread output. Return the output through its end."""
        search = re.compile(pattern).search
        with self._changed:
            self._changed.wait_for(
                lambda: self._ended or search(self.output, self._read_to), DEADLINE
            )
            match = search(self.output, self._read_to)
            assert match, self._report(f"never printed {pattern!r}; status {self.process.poll()}")
            start, self._read_to = self._read_to, match.end()
            return self.output[start : self._read_to]

    def type(self, line):
        os.write(self._terminal, line.encode() + b"\n")

    def wait(self, status=0):
        try:
            found = self.process.wait(DEADLINE)
        except subprocess.TimeoutExpired:
            raise AssertionError(self._report("never ended")) from None
        self._reader.join(DEADLINE)
        assert found == status, self._report(f"exited with {found}, not {status}")

    def interrupt(self, status=0):
        self.process.send_signal(signal.SIGINT)
        self.wait(status)

    def kill(self):
        self.process.kill()
        self.wait(-signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._reader.join(DEADLINE)
        os.close(self._terminal)
