# SPDX-License-Identifier: BSD-3-Clause
"""What is measured, with which settings, and against which targets."""

from dataclasses import dataclass, replace

# Where the lines that the NIC writes or reads are left: enum rdmapmd_sim_cache.
HOT, LAST_LEVEL, FLUSHED = range(3)


@dataclass(frozen=True)
class Workload:
    program: str  # from programs.c
    sizes: tuple[int, ...] = (60,)  # frame sizes without CRC, in rotation
    burst: int = 32
    waiting: int = 32  # packets between two runs of the model, which are timed together
    varied: bool = False  # any number from 1 to `waiting`
    cache: int = HOT
    nic_pace: int = 0  # one queue is used, and the NIC sends only so many packets after each burst
    rx_queues: int = 1
    tx_queues: int = 1
    segments: int = 1  # mbufs in each packet sent
    first_segment: int = 0  # its length; with 0 all are equal
    mtu: int = 1500
    pools: int = 1  # each packet sent comes from the next pool
    pool_cache: int = 256
    buffer_size: int = 2176
    private_size: int = 0
    held: int = 0  # mbufs that wait their turn outside the driver, and so grow cold
    fast_free: bool = True
    checksum: bool = False
    vlan: bool = False
    tso: bool = False
    hash: bool = True  # with several Rx queues, ask for the RSS hash
    vxlan: bool = False  # the frames are VXLAN, and a rule for that takes them
    mark: bool = False  # a rule marks each frame
    timestamp: bool = False
    mixed: bool = False  # Rx: four packet types. Tx: every third packet asks for no checksum
    solicited: bool = False  # each CQE has its solicited bit set
    clones: bool = False  # each packet sent is an indirect mbuf
    unregistered: bool = False  # the thread has no lcore id, and so no mempool cache
    nic: str = "cx5"


@dataclass(frozen=True)
class Goal:
    """Ratios to net_mlx5: the greatest that counts as met, and the one to strive for."""

    target: float
    aim: float


USUAL = Goal(0.8, 0.6)
HALF = Goal(0.5, 0.5)
COLD = Goal(0.6, 0.5)
OVER_FLOOR = {"loop-flushed": 1.5, "loop-backlog": 1.5}
MISS_INSTRUCTIONS = 60
# The greatest ratio between two counts of instructions that should be the same.
SAME = 1.02
SOLICITED_AND_PLAIN = (("rx-solicited", "rx-compressed"), ("rx-solicited-plain", "rx-plain"))


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    load: Workload
    # Both drivers try each of these devargs and keep their best. One entry means equal settings.
    settings: tuple[str, ...] = ("",)
    floor: bool = False  # it is a lower bound only for bursts of several packets, up to 32
    simd: int = 256  # EAL's limit, for both drivers
    instructions: Goal = USUAL
    cycles: Goal = USUAL
    mlx5_needs: str = ""  # devargs without which net_mlx5 cannot run the row
    extra: str = ""  # devargs for rdmapmd alone, from --devargs
    builds: tuple[str, ...] = ()  # other builds of rdmapmd, from --against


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
LOOP = Workload("swap")
DIRECTIONS = (
    ("Rx", RX, RX_SETTINGS),
    ("Tx", TX, TX_SETTINGS),
    ("Forwarding", FORWARD, FORWARD_SETTINGS),
)
IMIX = (60, 590, 60, 60, 590, 60, 1514, 60, 590, 60, 60, 590)


# The rows that decide a choice between the drivers. All are at both drivers' defaults.
DECIDING = (
    "loop-flushed",
    "loop-llc",
    "loop",
    "l3fwd-1-flushed",
    "l3fwd-8-flushed",
    "l3fwd-imix-flushed",
    "testpmd-256-flushed",
    "loop-burst-256-flushed",
    "rx-flushed",
    "tx-pointers",
    "tx-saturated",
)
# These are timed with AVX-512 too, where the CPU has it.
WIDE = ("loop-flushed", "rx-flushed", "loop", "rx", "tx", "forward")


def whole_loop() -> list[Row]:
    flushed, demoted = replace(LOOP, cache=FLUSHED), replace(LOOP, cache=LAST_LEVEL)
    backlog = replace(flushed, waiting=256)
    long_bursts = replace(backlog, burst=256)
    return [
        Row("loop-flushed", "MAC swap, flushed", flushed, floor=True, cycles=Goal(0.45, 0.4)),
        Row("loop-llc", "MAC swap, last-level cache", demoted, floor=True, cycles=HALF),
        Row("loop", "MAC swap, hot", LOOP, floor=True, cycles=Goal(0.55, 0.5)),
        Row("loop-backlog", "MAC swap, 256 waiting, flushed", backlog, floor=True),
        Row("loop-burst-256", "Bursts of 256, hot", replace(long_bursts, cache=HOT), cycles=COLD),
        Row("loop-burst-256-flushed", "Bursts of 256, flushed", long_bursts, cycles=COLD),
        Row("rx-flushed", "Rx, flushed", replace(RX, cache=FLUSHED), floor=True, cycles=COLD),
        Row("tx-flushed", "Tx, flushed", replace(TX, cache=FLUSHED), floor=True),
        Row("rx-llc", "Rx, last-level cache", replace(RX, cache=LAST_LEVEL), cycles=COLD),
        Row("loop-flushed-128", "The flushed loop, 128-bit vectors", flushed, simd=128),
        Row("loop-128", "The hot loop, 128-bit vectors", LOOP, simd=128),
        Row("rx-128", "Rx, 128-bit vectors", RX, simd=128),
        Row("tx-128", "Tx, 128-bit vectors", TX, simd=128),
    ]


def applications() -> list[Row]:
    """Programs that prefetch for themselves, at light and heavy loads."""
    l3fwd, testpmd = Workload("l3fwd"), Workload("testpmd", waiting=256)
    loads = (
        ("l3fwd-1", "l3fwd, 1 waiting", replace(l3fwd, waiting=1), COLD),
        ("l3fwd-8", "l3fwd, 8 waiting", replace(l3fwd, waiting=8), COLD),
        ("l3fwd-imix", "l3fwd, 1-32 waiting, IMIX", replace(l3fwd, varied=True, sizes=IMIX), COLD),
        ("testpmd-256", "testpmd, 256 waiting", testpmd, Goal(0.55, 0.5)),
    )
    caches = (("flushed", "flushed", FLUSHED), ("llc", "last-level cache", LAST_LEVEL))
    return [
        Row(
            f"{name}-{suffix}",
            f"{title}, {label}",
            replace(load, cache=cache),
            floor=load.waiting > 1,
            cycles=goal,
        )
        for name, title, load, goal in loads
        for suffix, label, cache in caches
    ]


def bus_bound() -> list[Row]:
    """Where a driver's choices cost the NIC most. With 8 Tx queues both drivers inline."""
    inline = replace(TX, tx_queues=8)
    chain = replace(inline, fast_free=False, sizes=(1042,), segments=2, first_segment=42)
    return [
        Row("tx-saturated", "Tx inline, slow NIC", replace(inline, nic_pace=12)),
        Row("tx-saturated-pointers", "Tx by pointer, slow NIC", replace(TX, nic_pace=12)),
        Row("tx-inline-vlan", "Tx inline, VLAN insert", replace(inline, vlan=True)),
        Row("tx-inline-imix", "Tx inline, IMIX", replace(inline, sizes=IMIX)),
        Row("tx-inline-chain", "Tx inline, 42 bytes chained to 1,000", chain),
    ]


def side_paths() -> list[Row]:
    """Ways in which an application may leave the fast path, at default settings."""
    slow_free = replace(TX, fast_free=False)
    prepared = replace(slow_free, program="prepared-tx")
    solicited = replace(RX, solicited=True)
    vxlan = replace(RX, sizes=(110,), vxlan=True)
    return [
        Row("tx-prepare", "Tx after tx_prepare", prepared, instructions=Goal(1.0, 0.6)),
        Row(
            "tx-prepare-checksum",
            "Tx after tx_prepare, checksums",
            replace(prepared, checksum=True),
        ),
        Row("rx-vxlan", "Rx under a VXLAN rule", vxlan, instructions=Goal(0.6, 0.4)),
        Row("rx-solicited", "Rx, solicited bit set", solicited),
        Row("rx-solicited-plain", "Rx, solicited bit set, uncompressed", solicited, (PLAIN,)),
        Row("rx-mark", "Rx, marks", replace(RX, mark=True)),
        Row("rx-timestamp", "Rx, timestamps", replace(RX, timestamp=True)),
        Row("rx-mixed", "Rx, mixed packet types", replace(RX, sizes=(78,) * 12, mixed=True)),
        Row("tx-mixed", "Tx, mixed offloads", replace(TX, checksum=True, mixed=True)),
        Row("tx-clones", "Tx, clones", replace(slow_free, clones=True), cycles=Goal(0.7, 0.6)),
        Row("tx-cx4", "Tx on ConnectX-4", replace(TX, nic="cx4")),
        Row("loop-private", "The hot loop, private data", replace(LOOP, private_size=192)),
        Row("loop-slow-free", "The hot loop, no fast free", replace(LOOP, fast_free=False)),
        Row("loop-uncached", "The hot loop, pool without a cache", replace(LOOP, pool_cache=0)),
        Row("loop-unregistered", "The hot loop, no lcore id", replace(LOOP, unregistered=True)),
        Row("pools-64-default", "Tx, 64 pools, at defaults", replace(slow_free, pools=64)),
    ]


def shapes() -> list[Row]:
    rows = [
        Row(load.program, title, load, tried, floor=True, instructions=HALF, cycles=Goal(0.7, 0.6))
        for title, load, tried in DIRECTIONS
    ]
    for title, load, tried in DIRECTIONS:
        for name, sizes in (("512", (512,)), ("1514", (1514,)), ("imix", IMIX)):
            label = "IMIX" if name == "imix" else f"{name} bytes"
            sized = replace(load, sizes=sizes)
            rows.append(Row(f"{load.program}-{name}", f"{title}, {label}", sized, tried))
        for burst in (1, 4, 256):
            more = (SCALAR,) if burst == 4 and load is not TX else ()
            # net_mlx5's vector code returns nothing to a burst of fewer than 4.
            needs = "rx_vec_en=0" if burst < 4 and load is not TX else ""
            name, label = f"{load.program}-burst-{burst}", f"{title}, burst {burst}"
            sized = replace(load, burst=burst, waiting=max(burst, load.waiting))
            rows.append(Row(name, label, sized, tried + more, mlx5_needs=needs))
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
        Row("rx-scatter-imix", "Rx, IMIX on a ring for 9000", replace(RX, sizes=IMIX, mtu=9000)),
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
            cycles=Goal(0.7, 0.6),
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
    unhashed = replace(RX, rx_queues=2, hash=False)
    return [
        Row("rx-compressed", "Rx, both compressed (the default)", RX),
        Row("rx-plain", "Rx, both uncompressed", RX, (PLAIN,)),
        Row("rx-striding", "Rx, both striding", RX, (STRIDING,)),
        Row("rx-striding-rss", "Rx, both striding under RSS", unhashed, (STRIDING,)),
        Row("tx-pointers", "Tx, both by pointer (the default)", TX, cycles=Goal(0.7, 0.5)),
        Row("tx-inline", "Tx, both inline", TX, (INLINE,)),
        Row("forward-default", "Forwarding, both at their defaults", FORWARD),
    ]


GROUPS = (whole_loop, applications, bus_bound, side_paths, shapes, features, pools, equal_settings)
ROWS = [row for group in GROUPS for row in group()]
