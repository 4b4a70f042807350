# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's form of the feature table claims only what a test shows."""

import os
import re
from pathlib import Path

SOURCE = Path(os.environ["RDMAPMD_SOURCE"])
PLATFORMS = {"Linux", "ARMv8", "x86-64", "Usage doc"}


def test_each_feature_cites_a_test_that_runs():
    table = (SOURCE / "doc/rdmapmd.ini").read_text().split("[Features]")[1].split("\n[")[0]
    code = "".join(path.read_text() for path in SOURCE.glob("test/*/test_*.c"))
    features = re.findall(r"(?m)^(?:; (\S+)\n)?(\w.*?) += ", table)
    assert features
    untested = {
        feature
        for test, feature in features
        if not (SOURCE / test).is_file() and not re.search(rf"\(\s*{test or 'no test'}[,)]", code)
    }
    assert untested == PLATFORMS
