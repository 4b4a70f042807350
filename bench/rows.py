# SPDX-License-Identifier: BSD-3-Clause
"""What is measured, with which settings, and against which targets."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Workload:
    mode: str  # rx, tx, forward or empty
    sizes: tuple[int, ...] = (60,)  # frame sizes without CRC, in rotation
    burst: int = 32
    rx_queues: int = 1
    tx_queues: int = 1
    segments: int = 1  # mbufs in each packet sent
    mtu: int = 1500
    pools: int = 1  # each packet sent comes from the next pool
    pool_cache: int = 256
    buffer_size: int = 2176
    held: int = 0  # mbufs that wait their turn outside the driver, and so grow cold
    fast_free: bool = True
    checksum: bool = False
    vlan: bool = False
    tso: bool = False


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    load: Workload
    # Both drivers try each of these devargs and keep their best. One entry means equal settings.
    settings: tuple[str, ...]
    headline: bool = False


# The greatest ratios to net_mlx5 that count as met.
HEADLINE_INSTRUCTIONS = 0.5
HEADLINE_CYCLES = 0.7
POOL_INSTRUCTIONS = 0.5
OTHER = 1.0

DEFAULT = ""
PLAIN = "rxq_cqe_comp_en=0"
SCALAR = "rxq_cqe_comp_en=0,rx_vec_en=0"
STRIDING = "mprq_en=1,rxqs_min_mprq=1"
INLINE = "txqs_min_inline=0"
NO_INLINE = "txqs_min_inline=16"
NO_EMPW = "txq_mpw_en=0"
# One region for all of DPDK's memory.
PIN_ALL = "mr_mempool_reg_en=0"
BIG_TABLE = "mp2mr_size=64"
ONLY_FOR = {BIG_TABLE: "rdmapmd"}

RX_SETTINGS = (DEFAULT, PLAIN, STRIDING)
TX_SETTINGS = (DEFAULT, INLINE, NO_EMPW)
FORWARD_SETTINGS = (DEFAULT, PLAIN, f"{PLAIN},{INLINE}")
POOL_SETTINGS = (DEFAULT, INLINE, PIN_ALL, BIG_TABLE)

RX, TX, FORWARD = Workload("rx"), Workload("tx"), Workload("forward")
DIRECTIONS = (
    ("Rx", RX, RX_SETTINGS),
    ("Tx", TX, TX_SETTINGS),
    ("Forwarding", FORWARD, FORWARD_SETTINGS),
)
IMIX = (60, 590, 60, 60, 590, 60, 1514, 60, 590, 60, 60, 590)


def shapes() -> list[Row]:
    rows = [Row(load.mode, title, load, tried, True) for title, load, tried in DIRECTIONS]
    for title, load, tried in DIRECTIONS:
        for name, sizes in (("512", (512,)), ("1514", (1514,)), ("imix", IMIX)):
            label = "IMIX" if name == "imix" else f"{name} bytes"
            sized = replace(load, sizes=sizes)
            rows.append(Row(f"{load.mode}-{name}", f"{title}, {label}", sized, tried))
        for burst in (1, 4, 256):
            # net_mlx5's vector code returns nothing to a burst of fewer than 4.
            more = (SCALAR,) if burst < 32 and load is not TX else ()
            name, label = f"{load.mode}-burst-{burst}", f"{title}, burst {burst}"
            rows.append(Row(name, label, replace(load, burst=burst), tried + more))
    return rows


def features() -> list[Row]:
    slow_free = replace(TX, fast_free=False)
    cold_rx, cold_tx = (replace(w, held=1_000_000, mtu=300, buffer_size=512) for w in (RX, TX))
    return [
        Row("empty", "Empty poll (per call)", Workload("empty"), (*RX_SETTINGS, SCALAR)),
        Row(
            "rx-offloads",
            "Rx, checksums, VLAN strip and hash",
            replace(RX, checksum=True, vlan=True, rx_queues=2),
            (DEFAULT, PLAIN),
        ),
        Row(
            "rx-scatter",
            "Rx, 9000 bytes scattered",
            replace(RX, sizes=(9000,), mtu=9000),
            (DEFAULT, PLAIN),
        ),
        Row("rx-8-queues", "Rx, 8 queues", replace(RX, rx_queues=8), (DEFAULT, PLAIN)),
        Row("rx-cold", "Rx, cold mbufs", cold_rx, (DEFAULT, PLAIN)),
        Row("tx-slow-free", "Tx, no fast free", slow_free, TX_SETTINGS),
        Row("tx-checksum", "Tx, checksums", replace(TX, checksum=True), TX_SETTINGS),
        Row(
            "tx-vlan",
            "Tx, checksums and VLAN insert",
            replace(TX, checksum=True, vlan=True),
            TX_SETTINGS,
        ),
        Row(
            "tx-segments",
            "Tx, 1514 bytes in 3 segments",
            replace(slow_free, sizes=(1514,), segments=3),
            TX_SETTINGS,
        ),
        Row(
            "tx-tso",
            "Tx, TSO of 7354 bytes in 4 segments",
            replace(slow_free, sizes=(7354,), segments=4, tso=True),
            (DEFAULT, INLINE),
        ),
        Row("tx-8-queues", "Tx, 8 queues", replace(TX, tx_queues=8), (DEFAULT, NO_INLINE)),
        Row("tx-cold", "Tx, cold mbufs", cold_tx, (DEFAULT, INLINE)),
        Row(
            "forward-8-queues",
            "Forwarding, 8 queues",
            replace(FORWARD, rx_queues=8, tx_queues=8),
            (DEFAULT, NO_INLINE, f"{PLAIN},{NO_INLINE}"),
        ),
    ]


def pools() -> list[Row]:
    load = replace(TX, fast_free=False)
    cached = [
        Row(f"pools-{n}", f"Tx, {n} pools", replace(load, pools=n), POOL_SETTINGS)
        for n in (4, 16, 64)
    ]
    # A pool's caches take a megabyte. The row of 4 is the cost without misses.
    uncached = [
        Row(
            f"pools-{n}-uncached",
            f"Tx, {n} pools without caches",
            replace(load, pools=n, pool_cache=0),
            (DEFAULT, INLINE, PIN_ALL),
        )
        for n in (4, 100, 1000)
    ]
    return cached + uncached


def equal_settings() -> list[Row]:
    return [
        Row("rx-compressed", "Rx, both compressed (the default)", RX, (DEFAULT,)),
        Row("rx-plain", "Rx, both uncompressed", RX, (PLAIN,)),
        Row("rx-striding", "Rx, both striding", RX, (STRIDING,)),
        Row("tx-pointers", "Tx, both by pointer (the default)", TX, (DEFAULT,)),
        Row("tx-inline", "Tx, both inline", TX, (INLINE,)),
        Row("forward-default", "Forwarding, both at their defaults", FORWARD, (DEFAULT,)),
    ]


ROWS = shapes() + features() + pools() + equal_settings()
