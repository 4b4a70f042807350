# SPDX-License-Identifier: BSD-3-Clause
"""That the benchmark measures and reports soundly. Its targets are not asserted here."""

import json
import re
import shutil
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from programs import BUILD, SOURCE, run

sys.path.insert(0, str(SOURCE / "bench"))
import chart
import engine
import measure
import page
import pcie
from engine import Job
from rows import DECIDING, LAST_LEVEL, ROWS

BENCH = SOURCE / "devtools/bench"
COUNTERS = re.findall(r"\tX\((\w+)\)", (SOURCE / "app/sim/rdmapmd_sim.h").read_text())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "results.json"
    run(BENCH, "forward", "loop-flushed", "startup", "--turns", 1, "--json", path)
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
    for key in ("instructions", "cycles"):
        for trial in results[key]["forward"]["tried"]:
            counts = trial["counts"]
            assert counts["packets"] == counts["rx_delivered"] == counts["tx_frames"] > 0


def test_another_build_runs_in_the_same_process(tmp_path):
    twin = shutil.copy(BUILD / "drivers/librte_net_rdmapmd.so", tmp_path / "twin.so").resolve()
    run(BENCH, "rx-plain", "--only", "instructions", "--against", twin, "--json", tmp_path / "out")
    figures = json.loads((tmp_path / "out").read_text())["instructions"]["rx-plain"]
    assert figures["builds"] == {str(twin): pytest.approx(1, abs=0.02)}
    profile = BUILD / "bench/profiles/rx-plain.twin.so.rxq_cqe_comp_en=0"
    assert str(twin) in profile.read_text()


def test_each_doorbell_between_two_runs_of_the_model_is_counted():
    (figures,) = measure.bus(BUILD, [row for row in ROWS if row.name == "tx-burst-4"]).values()
    assert figures["net_mlx5"]["doorbells"] == figures["rdmapmd"]["doorbells"] == 1 / 4


@pytest.mark.parametrize("what", pcie.JUDGED)
def test_a_row_that_costs_the_bus_more_is_missed(saved, tmp_path, what):
    results = json.loads(saved.read_text())
    theirs = results["bus"]["forward"]["net_mlx5"]
    row = {"net_mlx5": theirs, "rdmapmd": theirs | {what: 1.03 * theirs[what]}}
    edited = tmp_path / "edited.json"
    edited.write_text(json.dumps({"machine": results["machine"], "bus": {"forward": row}}))
    assert f"MISSED: {what} " in run(BENCH, "--load", edited, "--strict", status=1).stdout


def test_the_ceiling_is_set_by_the_busier_direction():
    sent = {"tx_descriptor_bytes": 256, "tx_buffer_reads": 1, "tx_buffer_bytes": 1000}
    received = {"rx_frames": 1, "rx_bytes": 1500, "rx_completion_bytes": 64}
    # Five answers for the first; six writes and a CQE for the second.
    for counts, load in ((sent, 1256 + 5 * 20), (received, 1564 + 7 * 24)):
        found = pcie.per_packet(dict.fromkeys(COUNTERS, 0) | counts | {"packets": 1})
        assert found["ceiling"] == pytest.approx(15754 / load, rel=0.001)


def test_the_chart_has_each_row(saved):
    texts = {node.text for node in ElementTree.parse(saved.with_suffix(".svg")).iter()}
    assert {"Forwarding", "MAC swap, flushed", "instructions", "cycles"} <= texts
    assert {"Workload", chart.AXIS} <= texts


@pytest.mark.parametrize(("ratio", "status", "word"), [(0.5, 0, "met"), (0.51, 1, "MISSED")])
def test_a_target_is_judged_by_its_ratio(saved, tmp_path, ratio, status, word):
    results = json.loads(saved.read_text())
    row = results["instructions"]["forward"] | {"ratio": ratio}
    edited = tmp_path / "edited.json"
    edited.write_text(json.dumps({"machine": results["machine"], "instructions": {"forward": row}}))
    assert f"0.5 {word}" in run(BENCH, "--load", edited, "--strict", status=status).stdout


def test_the_faster_net_mlx5_is_the_one_to_beat(saved, tmp_path):
    results = json.loads(saved.read_text())

    def run_with(ratio):
        row = results["instructions"]["forward"] | {"ratio": ratio}
        return {"machine": results["machine"], "instructions": {"forward": row}}

    edited = tmp_path / "edited.json"
    for own, newest in ((0.4, 0.6), (0.6, 0.4)):
        edited.write_text(json.dumps(run_with(own) | {"newest": run_with(newest)}))
        assert "0.5 MISSED" in run(BENCH, "--load", edited, "--strict", status=1).stdout


def test_a_neighbour_that_is_mostly_busy_does_not_move_the_figures():
    theirs = [30.0 if i % 5 == 0 else 80.0 + i % 7 for i in range(200)]
    ours = [15.0 if i % 5 == 0 else 30.0 + i % 3 for i in range(200)]
    reference, own = measure.summarize([theirs, ours])
    assert (reference["cost"], own["cost"], own["ratio"]) == (30, 15, 0.5)
    assert own["ratio_of_all_turns"] < 0.4


def test_the_page_gets_the_deciding_rows_and_keeps_its_text(saved, tmp_path):
    results = json.loads(saved.read_text())
    for key in ("instructions", "cycles", "bus"):
        results[key] = {row.name: results[key]["loop-flushed"] for row in ROWS}
    shutil.copy(SOURCE / "doc/performance.md", tmp_path)
    page.update(results, tmp_path)
    text = (tmp_path / "performance.md").read_text()
    assert text.count(f"**{results['cycles']['loop']['ratio']:.2f}**") == len(DECIDING)
    assert text.endswith((SOURCE / "doc/performance.md").read_text().partition(page.END)[2])


def test_every_row_runs_on_both_drivers():
    """The engine checks each packet's length and flags, and what reached the wire."""
    rows = [row for row in ROWS if row.load.pools < 100 and not row.load.held]
    rows = [row for row in rows if row.load.cache != LAST_LEVEL or measure.cpu_has("cldemote")]
    jobs = [
        Job(
            row.name,
            row.load,
            measure.candidates(replace(row, settings=row.settings[:1])),
            warm_up=256,
        )
        for row in rows
    ]
    failures = [
        (job.name, subject.driver, result["error"])
        for job, results in zip(jobs, engine.run(BUILD, jobs), strict=True)
        for subject, result in zip(job.subjects, results, strict=True)
        if result["error"]
    ]
    assert failures == []


def test_an_unknown_row_is_refused():
    assert "no row matches 'xr'" in run(BENCH, "xr", status=2).stderr
