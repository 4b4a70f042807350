/* SPDX-License-Identifier: BSD-3-Clause */
#include "secondary.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_thread.h>

#include "port/txq.h"
#include "queue.h"
#include "request.h"

/* Pinning a large pool takes a while. */
#define REQUEST_SECONDS 10
#define REQUEST(kind, ...) ((struct rdmapmd_request){.type = RDMAPMD_REQUEST_##kind, __VA_ARGS__})

struct attachment {
	struct rdmapmd_handles handles;
	uint16_t port_id;
	char name[RTE_ETH_NAME_MAX_LEN];
	int lifeline;
	int quit; /* ends the watcher */
	rte_thread_t watcher;
	bool watching;
	pthread_rwlock_t context_lock; /* also for the command descriptor's end */
	rdmapmd_context_t *context;
	struct eth_dev_ops closed_ops; /* for once the primary has closed the port */
};

/* DPDK allows a process one request of a name at a time. */
static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uintptr_t asking_for;

/* Call with @asking locked. It unlocks that. */
static int
ask_primary(struct rdmapmd_request request, int fds[RDMAPMD_ATTACH_FDS])
{
	static uint32_t serial;
	struct rte_mp_msg message = {.name = RDMAPMD_REQUEST_NAME, .len_param = sizeof(request)};
	struct timespec timeout = {.tv_sec = REQUEST_SECONDS};
	struct rte_mp_reply reply = {0};
	int ret;

	request.serial = ++serial;
	asking_for = request.range.start;
	memcpy(message.param, &request, sizeof(request));
	/* The answer to a request that timed out may come while the next one waits. */
	do {
		free(reply.msgs);
		ret = rte_mp_request_sync(&message, &reply, &timeout) != 0 ? -rte_errno
		      : reply.nb_received == 1				   ? 0
									   : -EPIPE;
		if (ret == 0 && reply.msgs[0].len_param != sizeof(request))
			ret = -EPROTO;
		if (ret == 0)
			memcpy(&request, reply.msgs[0].param, sizeof(request));
	} while (ret == 0 && request.serial != serial);
	asking_for = 0;
	pthread_mutex_unlock(&asking);
	ret = ret != 0 ? ret : request.result;
	if (ret == 0 && fds != NULL && reply.msgs[0].num_fds != RDMAPMD_ATTACH_FDS)
		ret = -EPROTO;
	for (int i = 0; ret == 0 && fds != NULL && i < RDMAPMD_ATTACH_FDS; i++) {
		fds[i] = reply.msgs[0].fds[i];
		fcntl(fds[i], F_SETFD, FD_CLOEXEC);
	}
	free(reply.msgs);
	return ret;
}

static int
ask_for_mr(uint16_t port_id, struct rte_mempool *pool, struct rdmapmd_range range, bool quiet)
{
	const char *name = rte_eth_devices[port_id].data->name;
	int ret = rdmapmd_lock_for_burst(&asking, &asking_for, range.start);

	if (ret == 0)
		ret = ask_primary(REQUEST(PIN, .port_id = port_id, .pool = pool, .range = range,
					  .quiet = quiet),
				  NULL);
	if (!quiet && ret == -EFAULT)
		PMD_LOG(ERR, name,
			"cannot pin memory that the primary process does not share. Use "
			"hugepages.");
	else if (!quiet && ret != 0 && ret != -EAGAIN && ret != -EBUSY)
		PMD_LOG(ERR, name,
			"the primary process did not pin memory: %s. Check that it runs, and read "
			"its log.",
			strerror(-ret));
	return ret;
}

static int
reset_rxq(uint16_t port_id, uint16_t queue_id)
{
	if (pthread_mutex_trylock(&asking) != 0)
		return -EBUSY;
	return ask_primary(REQUEST(RESET_RXQ, .port_id = port_id, .queue_id = queue_id), NULL);
}

static int
reset_txq(uint16_t port_id, uint16_t queue_id)
{
	if (pthread_mutex_trylock(&asking) != 0)
		return -EBUSY;
	return ask_primary(REQUEST(RESET_TXQ, .port_id = port_id, .queue_id = queue_id), NULL);
}

static void
forget_pool(struct rte_mempool *pool, bool in_use)
{
	pthread_mutex_lock(&asking);
	ask_primary(REQUEST(FORGET_POOL, .pool = pool, .in_use = in_use), NULL);
}

static void
close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* A descriptor or a mapping would keep the primary's rules alive, and its traffic from the kernel.
 */
static void
let_go(struct attachment *attachment)
{
	rdmapmd_handles_unmap_doorbells(&attachment->handles);
	pthread_rwlock_wrlock(&attachment->context_lock);
	if (attachment->context != NULL)
		rdmapmd_context_close(attachment->context);
	attachment->context = NULL;
	close_fd(&attachment->handles.command_fd);
	pthread_rwlock_unlock(&attachment->context_lock);
	close_fd(&attachment->lifeline);
}

static uint32_t
watch_primary(void *arg)
{
	struct attachment *attachment = arg;
	struct pollfd fds[] = {{attachment->quit, POLLIN, 0}, {attachment->lifeline, POLLIN, 0}};
	bool closed;

	while (poll(fds, RTE_DIM(fds), -1) <= 0)
		continue;
	if (fds[0].revents != 0)
		return 0;
	closed = !rdmapmd_interlock(attachment->port_id, RDMAPMD_GUARDED_PORT, 0)->open;
	PMD_LOG(WARNING, attachment->name,
		"the primary process has %s, so bursts now return 0. Close the port here too.",
		closed ? "closed the port" : "ended");
	rdmapmd_interlock_bar(attachment->port_id, RDMAPMD_GUARDED_RXQ, 0, RDMAPMD_ALL_QUEUES);
	if (closed)
		rte_eth_devices[attachment->port_id].dev_ops = &attachment->closed_ops;
	let_go(attachment);
	return 0;
}

int
rdmapmd_secondary_context_lock(uint16_t port_id, rdmapmd_context_t **context)
{
	struct attachment *attachment;
	int ret = 0;

	if (port_id >= RTE_MAX_ETHPORTS || rte_eth_devices[port_id].dev_ops == NULL ||
	    rte_eth_devices[port_id].dev_ops->dev_close != rdmapmd_secondary_detach)
		return -ENODEV;
	attachment = rte_eth_devices[port_id].process_private;
	while (ret == 0) {
		pthread_rwlock_rdlock(&attachment->context_lock);
		*context = attachment->context;
		if (*context != NULL)
			break;
		pthread_rwlock_unlock(&attachment->context_lock);
		pthread_rwlock_wrlock(&attachment->context_lock);
		if (attachment->handles.command_fd < 0) {
			ret = -ENODEV;
		} else if (attachment->context == NULL) {
			int fd = fcntl(attachment->handles.command_fd, F_DUPFD_CLOEXEC, 0);

			attachment->context = fd >= 0 ? rdmapmd_context_import(fd) : NULL;
			if (attachment->context == NULL) {
				ret = errno != 0 ? -errno : -EIO;
				close_fd(&fd);
			}
		}
		pthread_rwlock_unlock(&attachment->context_lock);
	}
	return ret;
}

void
rdmapmd_secondary_context_unlock(uint16_t port_id)
{
	struct attachment *attachment = rte_eth_devices[port_id].process_private;

	pthread_rwlock_unlock(&attachment->context_lock);
}

int
rdmapmd_secondary_read_clock(struct rte_eth_dev *dev, uint64_t *ticks)
{
	rdmapmd_context_t *context;
	int ret = rdmapmd_secondary_context_lock(dev - rte_eth_devices, &context);

	if (ret != 0)
		return ret;
	ret = rdmapmd_clock_read(context, ticks);
	rdmapmd_secondary_context_unlock(dev - rte_eth_devices);
	return ret;
}

/* The port itself may be gone by now. It also unwinds an attachment that failed at any step. */
int
rdmapmd_secondary_detach(struct rte_eth_dev *dev)
{
	struct attachment *attachment = dev->process_private;

	if (attachment->watching) {
		eventfd_write(attachment->quit, 1);
		rte_thread_join(attachment->watcher, NULL);
	}
	rdmapmd_handles_remove(attachment->port_id);
	let_go(attachment);
	close_fd(&attachment->quit);
	rdmapmd_interlocks_unmap(attachment->port_id);
	dev->dev_ops = NULL; /* which may be part of the attachment */
	pthread_rwlock_destroy(&attachment->context_lock);
	free(attachment);
	return 0;
}

static int
borrow_port(struct attachment *attachment)
{
	int fds[RDMAPMD_ATTACH_FDS];
	int ret;

	pthread_mutex_lock(&asking);
	ret = ask_primary(REQUEST(ATTACH, .port_id = attachment->port_id), fds);
	if (ret != 0)
		return PMD_FAIL(-ret, attachment->name,
				"the primary process does not hand over the port: %s. Check that "
				"it is running, with the same build of the driver.",
				strerror(-ret));
	attachment->handles.command_fd = fds[RDMAPMD_FD_COMMAND];
	attachment->lifeline = fds[RDMAPMD_FD_LIFELINE];
	ret = rdmapmd_interlocks_map(attachment->port_id, fds[RDMAPMD_FD_INTERLOCKS]);
	close(fds[RDMAPMD_FD_INTERLOCKS]);
	if (ret == 0) {
		attachment->quit = eventfd(0, EFD_CLOEXEC);
		ret = attachment->quit < 0
			      ? -errno
			      : -abs(RDMAPMD_CONTROL_THREAD(&attachment->watcher, "rdma-watch",
							    watch_primary, attachment));
	}
	attachment->watching = ret == 0;
	return ret == 0 ? 0
			: PMD_FAIL(-ret, attachment->name, "cannot watch the primary process: %s.",
				   strerror(-ret));
}

int
rdmapmd_secondary_attach(struct rte_eth_dev *dev)
{
	struct attachment *attachment = calloc(1, sizeof(*attachment));
	int ret;

	if (attachment == NULL)
		return PMD_FAIL(ENOMEM, dev->data->name, "out of memory for the port.");
	attachment->port_id = dev->data->port_id;
	memcpy(attachment->name, dev->data->name, sizeof(attachment->name));
	attachment->handles.command_fd = -1;
	attachment->lifeline = -1;
	attachment->quit = -1;
	pthread_rwlock_init(&attachment->context_lock, NULL);
	dev->process_private = attachment;
	/* Before it calls these two, ethdev would read the queue arrays of a closed port. */
	attachment->closed_ops = *dev->dev_ops;
	attachment->closed_ops.get_monitor_addr = NULL;
	attachment->closed_ops.tx_done_cleanup = NULL;
	dev->rx_pkt_burst = rte_eth_pkt_burst_dummy;
	dev->tx_pkt_burst = rte_eth_pkt_burst_dummy;
	rdmapmd_upcalls =
		(struct rdmapmd_upcalls){ask_for_mr, reset_rxq, reset_txq, forget_pool, NULL};
	rdmapmd_tx_process = 1;
	ret = borrow_port(attachment);
	if (ret != 0)
		rdmapmd_secondary_detach(dev);
	return ret;
}

void
rdmapmd_secondary_finish(struct rte_eth_dev *dev)
{
	struct attachment *attachment = dev->process_private;

	rdmapmd_handles_install(&attachment->handles, attachment->port_id);
}
