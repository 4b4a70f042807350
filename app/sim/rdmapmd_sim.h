/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Control of the NIC model, for tests and benchmarks that run under rdmapmd-sim.
 *
 * A port is the model's number for it: N in mlx5_N. Any thread may call any function. The model
 * is invisible to ThreadSanitizer, as a NIC would be: it neither races with nor orders threads.
 *
 * Settings hold for the calling process; faults hold for all processes. Calling
 * anything but rdmapmd_sim_present() outside rdmapmd-sim, or naming a port that does not exist,
 * aborts with a message.
 */
#ifndef RDMAPMD_SIM_H
#define RDMAPMD_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#pragma GCC visibility push(default)

/* True if this process runs under rdmapmd-sim. */
bool rdmapmd_sim_present(void);

/*
 * True under rdmapmd-sim --kernel. There one NIC serves all processes: settings, objects and
 * regions are the whole guest's, and settings last until the first process to call has ended.
 */
bool rdmapmd_sim_real_kernel(void);

/* Representors count as ports, after the others. */
unsigned int rdmapmd_sim_port_count(void);

/* ---- Running the NIC ---- */

/*
 * Free-running (the default), a thread runs the NIC. Stepped, nothing moves except inside the
 * calls below, so run free around a call that waits for the NIC, such as stopping a port.
 * Returns the previous mode.
 */
bool rdmapmd_sim_set_stepped(bool stepped);

/*
 * Runs this process's queues once: takes doorbells, sends, receives what came from the kernel and
 * from other processes, writes completions and raises events. Returns how many descriptors,
 * frames and completions it handled or is still delaying: 0 means idle, or that a WAIT holds them.
 */
unsigned int rdmapmd_sim_step(void);

/* Steps until the NIC is idle. */
void rdmapmd_sim_settle(void);

/*
 * Waits until the model knows of every change made to a kernel interface so far, and has taken
 * in every frame already sent on wireN or simN. This process's own ioctls and packet-socket
 * memberships take effect at once without it.
 */
void rdmapmd_sim_sync(void);

/*
 * Reads each send descriptor and its buffers 0 to max_read_steps steps after its doorbell, and
 * writes each completion 0 to max_completion_steps steps late, in order. While reads are delayed,
 * changing a posted descriptor or its data is the violation "send-changed". (0, 0) is the default.
 */
void rdmapmd_sim_set_delay(unsigned int max_read_steps, unsigned int max_completion_steps,
			   uint64_t seed);

/*
 * On a CQ with compression, alike completions that are due together form runs. Each run's length
 * is drawn from [min_run, max_run] and cut short where they or the ring end; a length of 1 is a
 * plain completion. (1, 1) never compresses. The default is (1, 64).
 */
void rdmapmd_sim_set_compression(unsigned int min_run, unsigned int max_run, uint64_t seed);

/* Lets a compressed run go on past the end of its CQ. net_mlx5's vector code cannot read that. */
void rdmapmd_sim_set_wrapping_runs(bool wrap);

/*
 * Calls work(argument) one instruction at a time, and event(argument) after `instructions` of
 * them, so that the NIC can act between any two reads of a burst. The event runs in a signal
 * handler: it may call the model, or leave by siglongjmp(). Returns 1 if it ran, 0 if the work
 * ended first, and -ENOTSUP except on x86-64.
 */
int rdmapmd_sim_interleave(void (*work)(void *), void (*event)(void *), void *argument,
			   unsigned int instructions);

/*
 * From now on it counts only the instructions that touch these pages, which is much quicker. With
 * a length of 0 it counts all again.
 */
void rdmapmd_sim_interleave_on(const void *address, size_t length);

/*
 * Calls hook(argument) after each verbs command of this process, failed ones too, on the thread
 * that made it. The hook may call the model and the driver's bursts. It does not run for commands
 * that it makes itself. NULL ends it.
 */
void rdmapmd_sim_after_command(void (*hook)(void *), void *argument);

/*
 * A NIC that is slower than the CPU: each send queue sends at most so many frames a step, and a
 * descriptor completes when its last packet has gone. The default, 0, is no limit.
 */
void rdmapmd_sim_set_send_budget(unsigned int frames);

/*
 * What a NIC has just written is not in the core's cache. The model can move every cache line that
 * it writes (completions and packet data) and every descriptor line that it reads, before the call
 * that ran it returns. Valgrind can run only the first mode.
 */
enum rdmapmd_sim_cache {
	RDMAPMD_SIM_CACHE_HOT,	      /* They stay where they are. The default. */
	RDMAPMD_SIM_CACHE_LAST_LEVEL, /* As with DDIO. It needs a CPU with CLDEMOTE. */
	RDMAPMD_SIM_CACHE_FLUSHED,
};

/* Returns false, and changes nothing, if the CPU cannot do that. */
bool rdmapmd_sim_set_cache(enum rdmapmd_sim_cache cache);

/* The first mode or the last. */
static inline void
rdmapmd_sim_set_flush(bool flush)
{
	rdmapmd_sim_set_cache(flush ? RDMAPMD_SIM_CACHE_FLUSHED : RDMAPMD_SIM_CACHE_HOT);
}

/* Moves these lines as if the NIC had written them. Under a real kernel it does nothing. */
void rdmapmd_sim_touch(const struct iovec *ranges, unsigned int count);

/* Sets the solicited-event bit in every good receive completion of the port, in all processes. */
void rdmapmd_sim_set_solicited(unsigned int port, bool solicited);

/* ---- The wire, without the kernel ---- */

/* An Ethernet frame without its CRC. */
struct rdmapmd_sim_frame {
	const void *data;
	uint32_t length;
};

/*
 * The frames arrive on the port now, back to back: on return they are in this process's receive
 * buffers with their completions written (unless delayed), or dropped and counted, or on their way
 * to the kernel or another process. As from any sender, frames under 60 bytes are padded.
 * Returns how many went into this process's receive buffers.
 */
unsigned int rdmapmd_sim_inject(unsigned int port, const struct rdmapmd_sim_frame *frames,
				unsigned int count);

enum rdmapmd_sim_wire {
	RDMAPMD_SIM_WIRE_CABLE,	  /* To wireN, or to the port that --cable names. The default. */
	RDMAPMD_SIM_WIRE_CAPTURE, /* Kept, without limit, for rdmapmd_sim_capture(). */
	RDMAPMD_SIM_WIRE_DISCARD, /* Checked and counted only. */
};

/* Chooses where the frames that this process sends on the port go. Drops those captured so far. */
void rdmapmd_sim_set_wire(unsigned int port, enum rdmapmd_sim_wire wire);

/* Takes the oldest captured frame and copies up to size bytes. Returns its length, 0 if none. */
size_t rdmapmd_sim_capture(unsigned int port, void *buffer, size_t size);

/*
 * Hands each sent frame to a function instead, until the next rdmapmd_sim_set_wire(). It runs
 * inside the model, on the thread that steps, and must call neither the model nor verbs.
 */
typedef void rdmapmd_sim_sink(void *argument, const void *frame, uint32_t length);
void rdmapmd_sim_set_sink(unsigned int port, rdmapmd_sim_sink *sink, void *argument);

/*
 * While on, the frames that this process injects or sends and that reach the kernel are kept for
 * the second call, which works as rdmapmd_sim_capture() does. simN does not get them.
 */
void rdmapmd_sim_set_kernel_capture(unsigned int port, bool on);
size_t rdmapmd_sim_capture_kernel(unsigned int port, void *buffer, size_t size);

/* ---- Looking inside ---- */

/* Each is a uint64_t in struct rdmapmd_sim_counters, and a key in the --report file. */
#define RDMAPMD_SIM_COUNTERS(X)                                                                  \
	X(commands)		 /* Verbs commands, failed ones included. */                     \
	X(registrations)	 /* Memory regions registered. */                                \
	X(deregistrations)	 /* Memory regions deregistered. */                              \
	X(doorbells)		 /* See rdmapmd_sim_count_doorbells(). */                        \
	X(tx_descriptors)	 /* Send descriptors read. */                                    \
	X(tx_descriptor_bytes)	 /* Their size, in whole 64-byte blocks. */                      \
	X(tx_buffer_reads)	 /* Pointer segments followed. */                                \
	X(tx_buffer_bytes)	 /* Their bytes. */                                              \
	X(tx_completions)	 /* Send completions, errors included. */                        \
	X(tx_completion_bytes)	 /* Bytes written to CQs for them. */                            \
	X(tx_frames)		 /* Frames put on the wire, after segmentation. */               \
	X(tx_bytes)		 /* Their bytes, without CRC. */                                 \
	X(tx_paced_ns)		 /* The time that frames take at their queues' rate limits. */   \
	X(tx_dropped)		 /* Sent with the link down, or longer than the MTU allows. */   \
	X(tx_dropped_rule)	 /* Dropped by an egress rule. */                                \
	X(rx_frames)		 /* Frames that the port took from the wire. */                  \
	X(rx_bytes)		 /* Their bytes, without CRC. */                                 \
	X(rx_delivered)		 /* Copies written to receive buffers. */                        \
	X(rx_descriptor_bytes)	 /* Bytes of receive descriptors used. */                        \
	X(rx_completions)	 /* Receive completions: compressed, filler and error too. */    \
	X(rx_completion_bytes)	 /* Bytes written to CQs for them. */                            \
	X(rx_compressed)	 /* Completions inside compressed runs. */                       \
	X(rx_compressed_runs)	 /* Compressed runs. */                                          \
	X(rx_to_kernel)		 /* Frames given to simN. */                                     \
	X(rx_out_of_buffer)	 /* Dropped: no buffer was posted. */                            \
	X(rx_dropped_link)	 /* Dropped: the link was down. */                               \
	X(rx_dropped_oversize)	 /* Dropped: longer than the MTU allows. */                      \
	X(rx_dropped_filter)	 /* Dropped: not an address of this virtual function. */         \
	X(rx_dropped_rule)	 /* Dropped by a drop rule. */                                   \
	X(rx_dropped_not_ready)	 /* Dropped: the queue was reset, in error or stalled. */        \
	X(rx_dropped_error)	 /* Lost to an error completion. */                              \
	X(rx_dropped_backlog)	 /* Dropped: the receiving process ran its NIC too seldom. */    \
	X(error_completions)	 /* Error completions other than flushes. */                     \
	X(protection_errors)	 /* Of those: a bad key, range or access right, not injected. */ \
	X(flushed_completions)	 /* Descriptors flushed by a queue in the error state. */        \
	X(cq_overruns)		 /* CQs lost to an overrun. */                                   \
	X(interrupts)		 /* Events sent to completion channels. */                       \
	X(objects_left_at_close) /* Objects still alive when their context or process ended. */

struct rdmapmd_sim_counters {
#define RDMAPMD_SIM_FIELD(name) uint64_t name;
	RDMAPMD_SIM_COUNTERS(RDMAPMD_SIM_FIELD)
#undef RDMAPMD_SIM_FIELD
};

/* A port's totals over all processes since the launcher started. */
struct rdmapmd_sim_counters rdmapmd_sim_counters(unsigned int port);

/*
 * A doorbell register is plain memory, so `doorbells` counts at most one store to it in a step.
 * While this is on, it counts each store to the pages that exist now, slowly, and on x86-64 only.
 * Use it from one thread, and turn it off before closing a port.
 */
void rdmapmd_sim_count_doorbells(bool exactly);

enum rdmapmd_sim_object {
	RDMAPMD_SIM_CONTEXT,
	RDMAPMD_SIM_PD,
	RDMAPMD_SIM_MR,
	RDMAPMD_SIM_CHANNEL,
	RDMAPMD_SIM_CQ,
	RDMAPMD_SIM_QP,
	RDMAPMD_SIM_WQ,
	RDMAPMD_SIM_TABLE,
	RDMAPMD_SIM_FLOW_MATCHER,
	RDMAPMD_SIM_FLOW,
	RDMAPMD_SIM_FLOW_COUNTERS,
	RDMAPMD_SIM_FLOW_ACTION,
	RDMAPMD_SIM_DOORBELL_PAGE,
	RDMAPMD_SIM_ANY_OBJECT,
};

/* How many objects of a kind this process holds, on all ports. */
unsigned int rdmapmd_sim_live_objects(enum rdmapmd_sim_object kind);

/* What counts against this process's locked-memory limit: regions and rings, in whole pages. */
uint64_t rdmapmd_sim_pinned_bytes(void);

struct rdmapmd_sim_region {
	uintptr_t address;
	size_t length;
	uint32_t lkey;
	uint32_t access; /* IBV_ACCESS_* */
	unsigned int port;
	bool stale; /* Some of its pages were unmapped or replaced after registration. */
};

/* Lists up to max of this process's regions, oldest first. Returns how many there are. */
unsigned int rdmapmd_sim_regions(struct rdmapmd_sim_region *regions, unsigned int max);

/* How often any process used a command or format, by its name under "used" in the report. */
uint64_t rdmapmd_sim_used(const char *name);

/*
 * A violation is a mistake that hardware would let pass while corrupting data. Each is printed,
 * and any that is not taken makes rdmapmd-sim exit with 70. doc/model.md lists their names.
 * Both calls cover all processes.
 */
unsigned int rdmapmd_sim_violations(void);

/* Forgives the violations of that name so far, and returns how many there were. */
unsigned int rdmapmd_sim_take_violations(const char *name);

/* ---- Privileges ---- */

/*
 * Lowers or raises a capability (CAP_NET_RAW, CAP_IPC_LOCK, CAP_NET_ADMIN...) in the calling
 * thread's real effective set, which is what both the model and the kernel check.
 * Returns 0, or -EPERM if the thread may not have it.
 */
int rdmapmd_sim_set_capability(int capability, bool held);

/*
 * Sets the limit that the model applies, and getrlimit(RLIMIT_MEMLOCK) reports; UINT64_MAX is
 * unlimited. It binds only without CAP_IPC_LOCK.
 */
void rdmapmd_sim_set_memlock(uint64_t bytes);

/* ---- Faults ---- */

/*
 * After `after` more good packets on the port, the next one fails with the syndrome
 * (MLX5_CQE_SYNDROME_*), on whichever queue it is.
 *
 * Tx: packets ahead of it in the same eMPW are sent; the descriptor completes in error, the queue
 * enters the error state and what follows is flushed.
 * Rx: the frame is lost and a compressed run ends before it. LOCAL_LENGTH_ERR uses one descriptor
 * and the queue runs on; any other syndrome puts it in the error state and flushes it.
 */
void rdmapmd_sim_fail_tx(unsigned int port, uint64_t after, uint8_t syndrome);
void rdmapmd_sim_fail_rx(unsigned int port, uint64_t after, uint8_t syndrome);

/* After `after` more good frames sent on the port, inverts the last byte of the next one. */
void rdmapmd_sim_corrupt(unsigned int port, uint64_t after);

/*
 * After `after` more verbs commands on any port, the next one fails with the errno and has no
 * effect. With spare_teardown, commands that destroy an object neither count nor fail.
 */
void rdmapmd_sim_fail_command(uint64_t after, int error, bool spare_teardown);

/* Disarms the four faults above. Returns how many were armed and had not yet struck. */
unsigned int rdmapmd_sim_clear_faults(void);

/*
 * A stalled port reads no descriptor and writes no completion, flushes included,
 * and drops what arrives. Commands still work. When the stall ends it sends what is still posted.
 */
void rdmapmd_sim_set_stalled(unsigned int port, bool stalled);

/* Pulls or plugs the cable. The carrier of simN and the port's events follow. */
void rdmapmd_sim_set_link(unsigned int port, bool up);

/*
 * Every open context of the port gets IBV_EVENT_DEVICE_FATAL, its queues stop for
 * good and its commands fail with EIO. The device can be opened again at once.
 */
void rdmapmd_sim_fatal(unsigned int port);

/* As rdmapmd_sim_fatal(), and the verbs device and simN vanish until restored. */
void rdmapmd_sim_remove(unsigned int port);
void rdmapmd_sim_restore(unsigned int port);

#pragma GCC visibility pop

#endif
