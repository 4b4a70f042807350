# SPDX-License-Identifier: BSD-3-Clause
"""That the benchmark measures and reports soundly. Its targets are not asserted here."""

import json
from xml.etree import ElementTree

import pytest
from programs import SOURCE, run

BENCH = SOURCE / "devtools/bench"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "results.json"
    run(BENCH, "forward", "tx-pointers", "startup", "--turns", 2, "--json", path)
    return path


def test_both_drivers_cost_more_than_the_floor(saved):
    figures = json.loads(saved.read_text())["instructions"]["forward"]
    assert 0 < figures["floor"] < min(figures["rdmapmd"], figures["net_mlx5"])
    # The model spends far more than this on a packet, and must not be counted.
    assert figures["net_mlx5"] < 300
    costs = [trial["cost"] for trial in figures["tried"] if trial["driver"] == "net_mlx5"]
    assert figures["net_mlx5"] == min(costs)


def test_the_model_saw_every_packet(saved):
    results = json.loads(saved.read_text())
    for measure in ("instructions", "cycles"):
        for trial in results[measure]["forward"]["tried"]:
            counts = trial["counts"]
            assert counts["packets"] == counts["rx_delivered"] == counts["tx_frames"] > 0


def test_the_chart_has_each_row(saved):
    texts = {node.text for node in ElementTree.parse(saved.with_suffix(".svg")).iter()}
    assert {"Forwarding", "Tx, both by pointer (the default)", "instructions", "cycles"} <= texts


@pytest.mark.parametrize(("ratio", "status", "word"), [(0.5, 0, "met"), (0.51, 1, "MISSED")])
def test_a_target_is_judged_by_its_ratio(saved, tmp_path, ratio, status, word):
    results = json.loads(saved.read_text())
    row = results["instructions"]["forward"] | {"ratio": ratio}
    edited = tmp_path / "edited.json"
    edited.write_text(json.dumps({"machine": results["machine"], "instructions": {"forward": row}}))
    assert f"0.5 {word}" in run(BENCH, "--load", edited, "--strict", status=status).stdout


def test_an_unknown_row_is_refused():
    assert "no row matches 'xr'" in run(BENCH, "xr", status=2).stderr
