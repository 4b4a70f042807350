# SPDX-License-Identifier: BSD-3-Clause
"""net_mlx5 in a secondary process sends through the primary's queues. It needs hugepages."""

import os

import pytest
from model_run import NET_MLX5_UVERBS, Run

PRIMARY_AND_SECONDARY = """
testpmd() {
    kind=$1; shift
    stdbuf -oL dpdk-testpmd --proc-type=$kind "$@" --huge-dir="$RDMAPMD_HUGE_DIR" --iova-mode=va \\
        -a 0000:af:00.0,dv_flow_en=0 -- -i --no-mlockall --total-num-mbufs=4096 \\
        --rxq=2 --txq=2 --num-procs=2 --proc-id=$id
}
mkfifo "$RUNTIME_DIRECTORY/input"
id=0 testpmd primary --lcores="(0,1)@($1)" <"$RUNTIME_DIRECTORY/input" &
exec 3>"$RUNTIME_DIRECTORY/input"
read -r _
printf 'start tx_first\\nstop\\nquit\\n' | id=1 testpmd secondary --lcores="(2,3)@($1)"
read -r _ || true
echo quit >&3
wait $!
"""


@pytest.mark.parametrize("uverbs", NET_MLX5_UVERBS)
def test_a_secondary_process_rings_the_primarys_doorbell(uverbs):
    cpus = ",".join(map(str, os.sched_getaffinity(0)))
    with Run(["--uverbs", uverbs], ["sh", "-ec", PRIMARY_AND_SECONDARY, "sh", cpus]) as run:
        run.expect("testpmd> ")
        run.process.stdin.write(b"\n")
        frames = [run["wire0"].receive() for _ in range(32)]
        run.expect("Bye...")
    assert {(len(frame), frame[6:14].hex()) for frame in frames} == {(64, "02000000af000800")}
