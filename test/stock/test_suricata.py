# SPDX-License-Identifier: BSD-3-Clause
"""Suricata, configured as for net_mlx5, switches over with the variable alone."""

import json
import os
from pathlib import Path

import pytest
from scapy.layers.inet import UDP

from .frames import ether, fill, ipv4
from .program import NET_MLX5, Program, telemetry, wait_until

ROOT = Path(os.environ["RDMAPMD_UNPACKED"])
CPUS = sorted(os.sched_getaffinity(0))
RULE = 'alert udp any any -> any 9 (msg:"seen"; content:"needle"; sid:1;)\n'

# Of EAL's options, only the allow list is needed on a host with hugepages and an installed driver.
CONFIGURATION = """%YAML 1.1
---
outputs:
  - eve-log: {{enabled: yes, filename: eve.json, types: [alert]}}
stats: {{enabled: no}}
threading:
  set-cpu-affinity: yes
  cpu-affinity:
    - management-cpu-set:
        cpu: [{management}]
    - worker-cpu-set:
        cpu: [{worker}]
        mode: exclusive
dpdk:
  eal-params:
    allow: 0000:af:00.0,dv_flow_en=0
    d: librte_net_rdmapmd.so
    no-huge: true
    m: 128
    iova-mode: va
    file-prefix: suricata
  interfaces:
    - interface: 0000:af:00.0
      threads: 1
      promisc: true
      multicast: true
      checksum-checks: true
      checksum-checks-offload: true
      mtu: 1500
      mempool-size: 4095
      mempool-cache-size: 65
      rx-descriptors: 1024
      tx-descriptors: 1024
      copy-mode: none
      copy-iface: none
"""


@pytest.mark.skipif(len(CPUS) < 2, reason="Suricata's worker needs a CPU of its own")
def test_each_frame_that_matches_a_rule_raises_an_alert(wires, tmp_path):
    configuration, rules, log = (tmp_path / name for name in ("yaml", "rules", "eve.json"))
    configuration.write_text(CONFIGURATION.format(management=CPUS[0], worker=CPUS[1]))
    rules.write_text(RULE)
    libraries = [os.environ["LD_LIBRARY_PATH"], *map(str, ROOT.glob("usr/lib/*-linux-gnu"))]
    env = {"LD_LIBRARY_PATH": ":".join(libraries)}
    env |= {} if NET_MLX5 else {"RDMAPMD_PORTS": "sim0"}
    options = ("--dpdk", "-c", configuration, "-S", rules, "-l", tmp_path)
    with Program(ROOT / "usr/bin/suricata", *options, env=env) as suricata:
        suricata.expect("Engine started")
        assert NET_MLX5 or telemetry("suricata", "/rdmapmd/regions,0")[0]
        wires[0].send(
            fill(ether() / ipv4() / UDP(sport=port, dport=9) / text, 200)
            for port in range(1000, 1020)
            for text in ("hay", "needle")
        )
        wait_until(lambda: log.read_text().count("\n") >= 20, "the alerts")
        suricata.interrupt()
    alerts = map(json.loads, log.read_text().splitlines())
    assert sorted(alert["src_port"] for alert in alerts) == list(range(1000, 1020))
    assert "packets: 40, drops: 0" in suricata.output
