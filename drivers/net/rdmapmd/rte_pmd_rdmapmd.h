/* SPDX-License-Identifier: BSD-3-Clause */
/**
 * @file
 * What rdmapmd offers beyond the ethdev API. Pools are registered in the primary process.
 */
#ifndef RTE_PMD_RDMAPMD_H
#define RTE_PMD_RDMAPMD_H

#include <stdint.h>

#include <rte_mempool.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The NIC may also write to the pool, as it must to receive into it. */
#define RTE_PMD_RDMAPMD_RX (1u << 0)

/**
 * Pin a pool of mbufs for a port's device now, and keep it pinned.
 *
 * Without this, the first burst that sends from the pool waits for the registration, and needs
 * the right to lock that memory. Calls nest. Freeing the pool ends them all.
 *
 * @param flags
 *   0 for a pool that is only sent from, or RTE_PMD_RDMAPMD_RX.
 * @return
 *   0; -ENODEV if the port is not rdmapmd's or the process is a secondary; -EINVAL for a bad
 *   argument; -ENOSPC if max_pinned is too low; -EAGAIN if there will be room once the packets in
 *   flight are sent; or the kernel's error, such as -ENOMEM at the locked-memory limit.
 */
int rte_pmd_rdmapmd_register_mempool(uint16_t port_id, struct rte_mempool *pool, uint32_t flags);

/**
 * Undo one rte_pmd_rdmapmd_register_mempool(). The pool can still be sent from; it stays pinned
 * until it is freed or the room is needed.
 *
 * @return
 *   0; -ENODEV or -EINVAL as above; -ENOENT if the pool was not registered.
 */
int rte_pmd_rdmapmd_unregister_mempool(uint16_t port_id, struct rte_mempool *pool);

/**
 * Convert Rx timestamps, or values of rte_eth_read_clock(), to wall-clock time.
 *
 * The result is the time of the NIC's PTP clock, in nanoseconds since 1970. That clock starts at
 * the system's time and drifts unless ptp4l or phc2sys steers it. Convert a timestamp within ten
 * minutes of taking it. The call makes no system call, and is safe in any thread and process.
 *
 * @param ns
 *   Room for count results. It may be the same array as timestamps.
 * @return
 *   0; -ENODEV if the port is not rdmapmd's; -EINVAL for a NULL array; -ENOTSUP if the kernel is
 * too old; -EBUSY if the kernel is adjusting the clock just now.
 */
int rte_pmd_rdmapmd_timestamps_to_ns(uint16_t port_id, const uint64_t *timestamps, uint64_t *ns,
				     unsigned int count);

#ifdef __cplusplus
}
#endif

#endif
