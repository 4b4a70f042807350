# SPDX-License-Identifier: BSD-3-Clause
"""Turns the model's counts into traffic on the bus, and into the packet rate that it allows."""

import math

# PCIe 3.0 x16, in each direction: 8 GT/s on 16 lanes, coded 128b/130b.
LINK_BYTES_PER_SECOND = 8e9 * 16 * 128 / 130 / 8
# Framing, header and CRC of a request with a 64-bit address, and of a read's answer.
REQUEST, ANSWER = 24, 20
MAX_PAYLOAD, MAX_READ = 256, 512
CQE, DOORBELL = 64, 8

JUDGED = ("bytes", "reads", "doorbells", "completions")


def pieces(transfers: float, total: float, limit: int) -> float:
    """The TLPs that the transfers take, if each is of average size."""
    return transfers * math.ceil(total / transfers / limit) if transfers else 0


def per_packet(counts: dict[str, int]) -> dict[str, float]:
    """The ceiling is in Mpps, and 0 for no traffic. The NIC is taken to read WQEs in bulk."""
    each = {name: count / counts["packets"] for name, count in counts.items()}
    wqes = each["tx_descriptor_bytes"] + each["rx_descriptor_bytes"]
    cqes = each["tx_completion_bytes"] + each["rx_completion_bytes"]
    reads, read = each["tx_buffer_reads"], each["tx_buffer_bytes"]
    written = each["rx_bytes"]

    answers = wqes / MAX_PAYLOAD + pieces(reads, read, MAX_PAYLOAD)
    to_nic = wqes + read + ANSWER * answers + (DOORBELL + REQUEST) * each["doorbells"]
    requests = wqes / MAX_READ + pieces(reads, read, MAX_READ)
    requests += cqes / CQE + pieces(each["rx_frames"], written, MAX_PAYLOAD)
    busier = max(to_nic, cqes + written + REQUEST * requests)
    return {
        "bytes": wqes + cqes + read + written,
        "reads": reads,
        "doorbells": each["doorbells"],
        "completions": each["tx_completions"],
        "ceiling": LINK_BYTES_PER_SECOND / busier / 1e6 if busier else 0,
    }
