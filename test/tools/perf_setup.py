# SPDX-License-Identifier: BSD-3-Clause
"""What the tests of rdmapmd-perf share."""

import os

CPUS = ",".join(map(str, sorted(os.sched_getaffinity(0))))
EAL = ["--no-huge", "-m", "256", "--no-shconf", "--no-telemetry", "--iova-mode=va"]


def vdevs(count):
    return ["--no-pci", *(f"--vdev=net_rdmapmd{n},iface=sim{n}" for n in range(count))]


def sound(count):
    return {"checked": count, "missing": 0, "out_of_order": 0, "corrupt": 0}
