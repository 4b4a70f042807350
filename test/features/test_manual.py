# SPDX-License-Identifier: BSD-3-Clause
"""The tests that doc/features.md cites exist."""

import os
import re
from pathlib import Path

SOURCE = Path(os.environ["RDMAPMD_SOURCE"])


def test_each_feature_cites_a_test_that_runs():
    table = (SOURCE / "doc/features.md").read_text().split("\n## ")[0]
    rows = [row.split("|") for row in table.splitlines() if row.startswith("| ")][1:]
    code = "".join(path.read_text() for path in SOURCE.glob("test/features/test_*.c"))
    assert rows
    for _, feature, _, _, tests, _ in rows:
        names = re.findall(r"`([^`]+)`", tests)
        assert names, feature
        for name in names:
            assert (SOURCE / name).is_file() or re.search(rf"\(\s*{name}[,)]", code), name
