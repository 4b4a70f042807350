# SPDX-License-Identifier: BSD-3-Clause

import pytest
from perf_setup import CPUS, EAL, vdevs
from programs import PERF, on_model


@pytest.fixture
def command(tmp_path):
    """Builds a command line for rdmapmd-perf, whose JSON goes to `out`."""

    def build(options, model="--cable 0:1", ports=None, lcores="0"):
        eal = [*EAL, f"--lcores=({lcores})@({CPUS})", *(ports or vdevs(2))]
        return [*on_model(model), PERF, *eal, "--", "--json", tmp_path / "out", *options.split()]

    return build
