# SPDX-License-Identifier: BSD-3-Clause
"""Turns rows into jobs, and their results into figures."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import engine
from engine import EngineError, Job, Result, Subject
from rows import FORWARD, ONLY_FOR, Row

MLX5, OURS, FLOOR = "net_mlx5", "rdmapmd", "floor"
DRIVERS = (MLX5, OURS)
RING = 1024


def candidates(row: Row) -> tuple[Subject, ...]:
    return tuple(
        Subject(driver, settings)
        for driver in DRIVERS
        for settings in row.settings
        if ONLY_FOR.get(settings, driver) == driver
    )


def floor(row: Row) -> tuple[Subject, ...]:
    return (Subject(FLOOR),) if row.headline else ()


def lap(row: Row) -> int:
    """The packets that take every ring round once."""
    load = row.load
    mbufs = max(load.segments, -(-max(load.sizes) // load.buffer_size))
    return RING * max(load.rx_queues, load.tx_queues) // mbufs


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


def instructions(build: Path, rows: list[Row], profiles: Path) -> dict[str, Result]:
    """Instructions do not depend on the machine's load, so every core counts some rows."""
    jobs = [
        Job(
            row.name,
            # Nor do they depend on the cache, so a small pool does as well as a huge one.
            replace(row.load, held=min(row.load.held, RING)),
            candidates(row) + floor(row),
            warm_up=2 * lap(row),
            turn=lap(row) * (2 if lap(row) <= RING else 1),
            turns=1,
        )
        for row in rows
    ]
    workers = min(len(os.sched_getaffinity(0)), len(jobs), 8)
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
            "ratio": costs[chosen[OURS]] / costs[chosen[MLX5]],
            "settings": {driver: subject.settings for driver, subject in chosen.items()},
            "tried": [describe(s, r, costs[s]) for s, r in good.items() if s.driver != FLOOR],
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
    """A turn's lead-in warms the caches, and outlasts the CPU's throttling around AVX-512 code."""
    packets = lap(row)
    # The model takes about four times as long to receive a packet as to send one.
    laps = max((32 if row.load.mode == "tx" else 8) * RING // max(packets, RING), 2)
    return Job(
        row.name, row.load, subjects, 2 * packets, laps * packets, laps // 2 * packets, turns
    )


def paired_ratio(result: Result, reference: Result) -> float:
    """Neighbouring turns meet the same noise, so compare them pair by pair."""
    pairs = zip(result["cycles"], reference["cycles"], strict=True)
    return float(statistics.median(a / b for a, b in pairs))


def has_avx512() -> bool:
    return " avx512vbmi" in Path("/proc/cpuinfo").read_text()


def cycles(build: Path, rows: list[Row], turns: int) -> dict[str, Result]:
    """Heats choose each driver's settings; a fresh final is measured, so luck is not reported."""
    heats = [timed_job(row, candidates(row), turns // 4 + 1) for row in rows]
    finals, tried = [], []
    for row, heat, results in zip(rows, heats, engine.run(build, heats), strict=True):
        good, errors = working(row, heat, results)
        costs = {subject: statistics.median(result["cycles"]) for subject, result in good.items()}
        mlx5, ours = (best(row, driver, costs, errors) for driver in DRIVERS)
        wide = (replace(ours, simd=512),) if has_avx512() else ()
        finals.append(timed_job(row, (mlx5, ours, mlx5, *wide, *floor(row)), turns))
        tried.append([describe(s, r, costs[s]) for s, r in good.items()])

    figures = {}
    for i, results in enumerate(engine.run(build, finals)):
        if errors := working(rows[i], finals[i], results)[1]:
            raise EngineError(f"{rows[i].name}: {errors[0]}")
        figures[rows[i].name] = {**final_figures(finals[i], results), "tried": tried[i]}
    return figures


def final_figures(job: Job, results: list[Result]) -> Result:
    mlx5, ours, control = results[:3]
    figures = {
        MLX5: statistics.median(mlx5["cycles"]),
        OURS: statistics.median(ours["cycles"]),
        "ratio": paired_ratio(ours, mlx5),
        "control": paired_ratio(control, mlx5),
        "settings": {subject.driver: subject.settings for subject in job.subjects[:2]},
    }
    modes = {"rx": ["rx_mode"], "empty": ["rx_mode"], "tx": ["tx_mode"]}.get(
        job.workload.mode, ["rx_mode", "tx_mode"]
    )
    for subject, result in zip(job.subjects[3:], results[3:], strict=True):
        if subject.driver == FLOOR:
            figures[FLOOR] = statistics.median(result["cycles"])
        elif any(result[mode] != ours[mode] for mode in modes):
            figures["avx512"] = statistics.median(result["cycles"])
            figures["avx512_ratio"] = paired_ratio(result, mlx5)
    return figures


def startup(build: Path, repeats: int) -> Result:
    """Each driver alone and at its defaults: what two more queues take, and the time to start."""
    shapes = [(1, 1)] * (repeats + 1) + [(2, 2), (4, 2), (2, 4)]
    jobs = [
        # Forwarding pairs the queues up, so the uneven shapes only receive.
        Job(
            "startup",
            replace(FORWARD, mode="forward" if rx == 1 else "rx", rx_queues=rx, tx_queues=tx),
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
