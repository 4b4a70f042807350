# SPDX-License-Identifier: BSD-3-Clause
"""Turns rows into jobs, and their results into figures."""

import math
import os
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import engine
import pcie
from engine import EngineError, Job, Result, Subject
from rows import DECIDING, FORWARD, HOT, ONLY_FOR, WIDE, Row

MLX5, OURS, FLOOR = "net_mlx5", "rdmapmd", "floor"
DRIVERS = (MLX5, OURS)
RING = 1024
# Each pass over the rows makes its pools and ports anew, at another moment and other addresses.
PASSES, HEAT_PASSES = 6, 4
# The figures come from this share of the rounds, but from no more than so many.
QUIET, MOST_QUIET = 0.1, 25

Item = TypeVar("Item")


def candidates(row: Row) -> tuple[Subject, ...]:
    own = {MLX5: row.mlx5_needs, OURS: row.extra}
    return tuple(
        Subject(driver, ",".join(filter(None, (settings, own[driver]))), row.simd)
        for driver in DRIVERS
        for settings in row.settings
        if ONLY_FOR.get(settings, driver) == driver
    )


def floor(row: Row) -> tuple[Subject, ...]:
    return (Subject(FLOOR),) if row.floor else ()


def other_builds(row: Row) -> tuple[Subject, ...]:
    ours = next(subject for subject in candidates(row) if subject.driver == OURS)
    return tuple(replace(ours, driver=path) for path in row.builds)


def lap(row: Row) -> int:
    """The packets that take every ring round once."""
    load = row.load
    mbufs = max(load.segments, -(-max(load.sizes) // load.buffer_size))
    queues = 1 if load.nic_pace else max(load.rx_queues, load.tx_queues)
    return RING * queues // mbufs


def turn_packets(row: Row) -> int:
    """Each batch costs a run of the model, so small batches get shorter turns."""
    return min(lap(row) * (2 if lap(row) <= RING else 1), 256 * row.load.waiting)


def best(row: Row, driver: str, costs: dict[Subject, float], errors: list[str]) -> Subject:
    own = [subject for subject in costs if subject.driver == driver]
    if not own:
        raise EngineError(f"{row.name}: {driver} failed at every setting: {'; '.join(errors)}")
    return min(own, key=lambda subject: costs[subject])


def working(row: Row, job: Job, results: list[Result]) -> tuple[dict[Subject, Result], list[str]]:
    """net_mlx5 may be unable to run a row at some setting. rdmapmd may not."""
    good, errors = {}, []
    for subject, result in zip(job.subjects, results, strict=True):
        if not result["error"]:
            good[subject] = result
            continue
        errors.append(f"{subject.driver} [{subject.settings}]: {result['error']}")
        if subject.driver != MLX5:
            raise EngineError(f"{row.name}: {errors[-1]}")
    return good, errors


def counted_job(row: Row) -> Job:
    # Instructions do not depend on the cache, so a small pool does as well as a huge one.
    load = replace(row.load, held=min(row.load.held, RING), cache=HOT)
    subjects = candidates(row) + floor(row) + other_builds(row)
    turn = turn_packets(row)
    return Job(row.name, load, subjects, 2 * lap(row), turn=turn, turns=1)


def instructions(build: Path, rows: list[Row], profiles: Path) -> dict[str, Result]:
    """Instructions do not depend on the machine's load, so every core counts some rows."""
    jobs = [counted_job(row) for row in rows]
    workers = min(len(os.sched_getaffinity(0)), -(-len(jobs) // 8), 8)
    shares = [jobs[i::workers] for i in range(workers)]
    with ThreadPoolExecutor(workers) as pool:
        done = list(pool.map(lambda s: engine.count_instructions(build, s, profiles), shares))

    figures = {}
    for i, (row, job) in enumerate(zip(rows, jobs, strict=True)):
        good, errors = working(row, job, done[i % workers][i // workers])
        costs = {subject: result["instructions"] for subject, result in good.items()}
        chosen = {driver: best(row, driver, costs, errors) for driver in DRIVERS}
        figures[row.name] = {
            **{driver: costs[subject] for driver, subject in chosen.items()},
            FLOOR: costs.get(Subject(FLOOR)),
            "builds": {s.driver: costs[chosen[OURS]] / costs[s] for s in other_builds(row)},
            "ratio": costs[chosen[OURS]] / costs[chosen[MLX5]],
            "settings": {driver: subject.settings for driver, subject in chosen.items()},
            "tried": [describe(s, r, costs[s]) for s, r in good.items() if s.driver in DRIVERS],
            "unable": errors,
        }
    return figures


def describe(subject: Subject, result: Result, cost: float) -> Result:
    return {
        "driver": subject.driver,
        "settings": subject.settings,
        "cost": cost,
        "rx_mode": result["rx_mode"],
        "tx_mode": result["tx_mode"],
        "counts": {name: count for name, count in result["counts"].items() if count},
    }


def timed_job(row: Row, subjects: tuple[Subject, ...], turns: int) -> Job:
    """Turns are short, so that some fall wholly between disturbances. A lead-in warms caches."""
    packets = turn_packets(row)
    # Costs keep falling for some 6,000 packets after another subject's turn, and some CPUs slow
    # down for about 2 ms on changing to or from AVX-512.
    wide = any(subject.simd == 512 for subject in subjects)
    lead_in = max(packets, min(packets, 2 * RING) * (8 if wide else 4))
    # The deciding rows get most of the time, and rows with long turns no more than the others.
    share = min(2 * RING / packets, 1) / (1 if row.name in DECIDING else 2)
    return Job(
        row.name, row.load, subjects, 2 * lap(row), lead_in, packets, math.ceil(turns * share)
    )


def quiet_rounds(series: list[list[float]]) -> list[tuple[float, ...]]:
    """A round is a turn of each subject. Keeps those in which all of them together ran fastest.

    Work on the core's other hardware thread, which may be another machine's, doubles every cost
    for milliseconds or for minutes. So a median over all rounds measures the neighbours.
    """
    usual = [statistics.median(turns) for turns in series]

    def slowness(costs: tuple[float, ...]) -> float:
        return sum(cost / scale for cost, scale in zip(costs, usual, strict=True))

    rounds = sorted(zip(*series, strict=True), key=slowness)
    return rounds[: max(min(round(QUIET * len(rounds)), MOST_QUIET), 3)]


def summarize(series: list[list[float]]) -> list[Result]:
    """For each subject: its cost, and its ratio to the first subject with that ratio's spread."""
    rounds = quiet_rounds(series)
    summaries = []
    for i, turns in enumerate(series):
        ratios = sorted(costs[i] / costs[0] for costs in rounds)
        outliers = len(ratios) // 10
        everything = zip(turns, series[0], strict=True)
        summaries.append(
            {
                "cost": statistics.median(costs[i] for costs in rounds),
                "ratio": statistics.median(ratios),
                "spread": [ratios[outliers], ratios[-1 - outliers]],
                "ratio_of_all_turns": statistics.median(a / b for a, b in everything),
            }
        )
    return summaries


def cpu_has(flag: str) -> bool:
    return flag in Path("/proc/cpuinfo").read_text().split()


def rotated(items: Sequence[Item], steps: int) -> list[Item]:
    return [*items[steps % len(items) :], *items[: steps % len(items)]]


def run_passes(build: Path, jobs: list[Job], count: int) -> list[list[Result]]:
    """Summarizes each job's subjects over all passes. Jobs that differ only in name run once."""
    keys = [(job.workload, job.subjects) for job in jobs]
    distinct = dict(zip(keys, jobs, strict=True))
    passes = [(i, job) for i in range(count) for job in distinct.values()]
    # A port's place in the order decides its addresses, which alone can be worth a tenth.
    moved = [
        replace(job, subjects=tuple(rotated(job.subjects, i)), seed=1 + i * job.turns)
        for i, job in passes
    ]
    series: dict[object, list[list[float]]] = {key: [[] for _ in key[1]] for key in distinct}
    for (i, job), results in zip(passes, engine.run(build, moved), strict=True):
        own = rotated(series[job.workload, job.subjects], i)
        for turns, result in zip(own, results, strict=True):
            if result["error"]:
                raise EngineError(f"{job.name}: {result['error']}")
            turns += result["cycles"]
    return [summarize(series[key]) for key in keys]


def choose_settings(
    build: Path, rows: list[Row], turns: int
) -> list[tuple[Subject, Subject, list[Result]]]:
    """Runs heats for each row with a choice. Returns each driver's best, and what was tried."""
    trials = [timed_job(row, candidates(row), 1) for row in rows]
    able = [
        working(row, trial, results)
        for row, trial, results in zip(rows, trials, engine.run(build, trials), strict=True)
    ]
    heats = [
        timed_job(row, tuple(good), turns // 2 + 1)
        for row, (good, _) in zip(rows, able, strict=True)
        if row.settings[1:]
    ]
    summaries = iter(run_passes(build, heats, HEAT_PASSES))
    chosen = []
    for row, (good, errors) in zip(rows, able, strict=True):
        costs = {subject: result["cycles"][0] for subject, result in good.items()}
        if row.settings[1:]:
            costs = {s: found["cost"] for s, found in zip(good, next(summaries), strict=True)}
        mlx5, ours = (best(row, driver, costs, errors) for driver in DRIVERS)
        chosen.append((mlx5, ours, [describe(s, r, costs[s]) for s, r in good.items()]))
    return chosen


def cycles(build: Path, rows: list[Row], turns: int) -> dict[str, Result]:
    """Heats choose each driver's settings; fresh finals are measured, so luck is not reported."""
    chosen = choose_settings(build, rows, turns)
    finals, wide = [], []
    for row, (mlx5, ours, _) in zip(rows, chosen, strict=True):
        finals.append(timed_job(row, (mlx5, ours, mlx5, *other_builds(row), *floor(row)), turns))
        if row.name in WIDE and row.simd == 256 and cpu_has("avx512vbmi"):
            subjects = (mlx5, replace(ours, simd=512))
            wide.append(timed_job(row, subjects, turns // 2 + 1))
    summaries = iter(run_passes(build, finals + wide, PASSES))

    figures = {}
    for row, (mlx5, ours, tried) in zip(rows, chosen, strict=True):
        reference, own, control, *others = next(summaries)
        rivals = dict(zip((*row.builds, FLOOR), others, strict=False))
        figures[row.name] = {
            MLX5: reference["cost"],
            OURS: own.pop("cost"),
            **own,
            "control": control["ratio"],
            FLOOR: rivals[FLOOR]["cost"] if row.floor else None,
            "builds": {path: own["ratio"] / rivals[path]["ratio"] for path in row.builds},
            "settings": {MLX5: mlx5.settings, OURS: ours.settings},
            "tried": tried,
        }
    for job in wide:
        _, own = next(summaries)
        figures[job.name] |= {"avx512": own["cost"], "avx512_ratio": own["ratio"]}
    return figures


def bus(build: Path, rows: list[Row]) -> dict[str, Result]:
    """The model's counts for each driver, at each row's first settings."""
    jobs = []
    for row in rows:
        first = {subject.driver: subject for subject in reversed(candidates(row))}
        job = replace(counted_job(row), subjects=(first[MLX5], first[OURS]), exact=True)
        jobs.append(replace(job, turn=job.turn * (8 if row.load.nic_pace else 2)))
    figures = {}
    for job, results in zip(jobs, engine.run(build, jobs), strict=True):
        if errors := [result["error"] for result in results if result["error"]]:
            raise EngineError(f"{job.name}: {errors[0]}")
        figures[job.name] = {
            driver: pcie.per_packet(result["counts"])
            for driver, result in zip(DRIVERS, results, strict=True)
        }
    return figures


def startup(build: Path, repeats: int) -> Result:
    """Each driver alone and at its defaults: what two more queues take, and the time to start."""
    shapes = [(1, 1)] * (repeats + 1) + [(2, 2), (4, 2), (2, 4)]
    jobs = [
        # Forwarding pairs the queues up, so the uneven shapes only receive.
        Job(
            "startup",
            replace(FORWARD, program="forward" if rx == 1 else "rx", rx_queues=rx, tx_queues=tx),
            (Subject(driver),),
        )
        for rx, tx in shapes
        for driver in DRIVERS
    ]
    results = [result for (result,) in engine.run(build, jobs)]
    figures = {}
    for i, driver in enumerate(DRIVERS):
        own = results[i :: len(DRIVERS)]
        if errors := [result["error"] for result in own if result["error"]]:
            raise EngineError(f"startup: {driver}: {errors[0]}")
        # The first start also pays for loading code.
        *starts, base, more_rx, more_tx = own[1:]
        figures[driver] = {
            "rx_queue_bytes": (more_rx["memory"] - base["memory"]) / 2,
            "tx_queue_bytes": (more_tx["memory"] - base["memory"]) / 2,
            "first_packet_ms": 1000 * statistics.median(r["start_seconds"] for r in starts),
            "first_packet_commands": starts[-1]["start_commands"],
        }
    return figures
