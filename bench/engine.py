# SPDX-License-Identifier: BSD-3-Clause
"""Runs rdmapmd-bench on the model, natively or under callgrind."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rows import Workload

Result = dict[str, Any]

MODEL_PORTS = 8
CALLGRIND = (
    "valgrind",
    "--quiet",
    "--tool=callgrind",
    "--fair-sched=yes",
    "--instr-atstart=no",
    "--collect-atstart=no",
    "--toggle-collect=measured_*",
    "--dump-instr=yes",
)


class EngineError(Exception):
    pass


@dataclass(frozen=True)
class Subject:
    driver: str  # net_mlx5, rdmapmd, floor, or the path of another build of rdmapmd
    settings: str = ""
    simd: int = 256


@dataclass(frozen=True)
class Job:
    """The subjects take turns. Everything but `turns` counts packets."""

    name: str
    workload: Workload
    subjects: tuple[Subject, ...]
    warm_up: int = 0
    lead_in: int = 0
    turn: int = 0
    turns: int = 0
    seed: int = 1
    exact: bool = False  # count every doorbell


def eal_options(jobs: list[Job]) -> list[str]:
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    megabytes = 1536 if any(job.workload.held > 100_000 for job in jobs) else 768
    # Allowing a device that does not exist leaves the PCI bus there for hot-plug, and unprobed.
    return (
        f"--lcores 0@({cpus}) --no-huge -m {megabytes} --iova-mode=va --no-shconf --no-telemetry "
        "-a 0000:00:00.0 --log-level=*:error"
    ).split()


def run(build: Path, jobs: list[Job], prefix: tuple[str, ...] = ()) -> list[list[Result]]:
    """Returns a result for each subject of each job."""
    results = {
        nic: iter(run_on(nic, build, [job for job in jobs if job.workload.nic == nic], prefix))
        for nic in sorted({job.workload.nic for job in jobs})
    }
    return [next(results[job.workload.nic]) for job in jobs]


def run_on(nic: str, build: Path, jobs: list[Job], prefix: tuple[str, ...]) -> list[list[Result]]:
    with tempfile.TemporaryDirectory() as work:
        job_file, result_file = Path(work, "jobs"), Path(work, "results")
        job_file.write_text(json.dumps([asdict(job) for job in jobs]))
        result_file.touch()
        model = [str(build / "app/rdmapmd-sim"), "--nic", nic, "--ports", str(MODEL_PORTS)]
        program = [str(build / "bench/rdmapmd-bench"), str(job_file), str(result_file)]
        command = [*model, "--stepped", "--", *prefix, *program, *eal_options(jobs)]
        process = subprocess.run(command, stdout=sys.stderr)
        results = [json.loads(line) for line in result_file.read_text().splitlines()]
    if process.returncode != 0:
        where = f"in {jobs[len(results)].name}" if len(results) < len(jobs) else "at its end"
        raise EngineError(f"the engine exited with status {process.returncode} {where}")
    return results


def count_instructions(build: Path, jobs: list[Job], profiles: Path) -> list[list[Result]]:
    """As run(), adding each result's instructions per packet. Keeps the profiles."""
    with tempfile.TemporaryDirectory(dir=profiles) as dumps:
        results = run(build, jobs, (*CALLGRIND, f"--callgrind-out-file={dumps}/out.%p"))
        by_name = {job.name: (job, results[i]) for i, job in enumerate(jobs)}
        for dump in Path(dumps).glob("out.*.*"):
            text = dump.read_text()
            label = re.search(r"^desc: Trigger: Client Request: (\S+) (\d+)$", text, re.MULTILINE)
            total = re.search(r"^totals: (\d+)", text, re.MULTILINE)
            if not label or not total:
                raise EngineError(f"cannot read callgrind's {dump.name}")
            job, job_results = by_name[label[1]]
            subject, result = job.subjects[int(label[2])], job_results[int(label[2])]
            result["instructions"] = int(total[1]) / result["counts"]["packets"]
            name = ".".join(filter(None, (job.name, Path(subject.driver).name, subject.settings)))
            dump.replace(profiles / name)
    return results
