/* SPDX-License-Identifier: BSD-3-Clause */
#include "events.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_alarm.h>
#include <rte_interrupts.h>

#include "txq.h"

#define NETLINK_READS 256
#define RETRY_US 100000
#define LOCK_RETRY_US 1000
#define HANDLER_WAIT_US 50

static bool
is_stopped(const struct rdmapmd_port *port)
{
	return port->events.was_started && !port->running;
}

int
rdmapmd_link_refresh(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rte_eth_link link;
	uint32_t speeds;
	int ret = -ENODEV;

	rte_eth_linkstatus_get(dev, &link);
	if (!port->device->removed && !is_stopped(port))
		ret = rdmapmd_netdev_get_link(port->ifindex, &link, &speeds);
	if (ret == -ENODEV)
		memset(&link, 0, sizeof(link));
	rte_eth_linkstatus_set(dev, &link);
	return ret == -ENODEV ? 0 : ret;
}

bool
rdmapmd_link_is_up(struct rte_eth_dev *dev)
{
	struct rte_eth_link link;

	rte_eth_linkstatus_get(dev, &link);
	return link.link_status;
}

int
rdmapmd_mtu_refresh(struct rdmapmd_port *port)
{
	uint16_t mtu = port->data->mtu;
	int ret = rdmapmd_netdev_get_mtu(port->ifindex, &mtu);

	port->data->mtu = mtu;
	/* A stopped port's array of queues is ethdev's to replace, without our lock. */
	for (uint16_t i = 0; port->running && i < port->data->nb_tx_queues; i++)
		if (rdmapmd_txq(port, i) != NULL)
			rdmapmd_txq_set_mtu(rdmapmd_txq(port, i), mtu);
	return ret;
}

static void report(void *arg);
static void on_device_event(void *arg);

/* Held while a port's event is reported. Recursive, since the callback may close the port. */
static pthread_mutex_t reporting[RTE_MAX_ETHPORTS] = {
	[0 ... RTE_MAX_ETHPORTS - 1] = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
};

/* At most one report is pending for a port. */
static void
report_in(struct rdmapmd_port *port, uint64_t us)
{
	if (!atomic_exchange(&port->events.pending, true) &&
	    rte_eal_alarm_set(us, report, (void *)(uintptr_t)port->data->port_id) != 0) {
		port->events.pending = false;
		PMD_LOG(WARNING, port->name, "out of memory: an event goes unreported.");
	}
}

void
rdmapmd_events_start(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);

	port->events.was_started = true;
	port->events.mac_reported = port->host.mac;
	rdmapmd_mtu_refresh(port);
	rdmapmd_link_refresh(dev);
	report_in(port, 1);
}

void
rdmapmd_events_stop(struct rte_eth_dev *dev)
{
	rdmapmd_link_refresh(dev);
	if (is_stopped(rdmapmd_port(dev)))
		rdmapmd_port(dev)->events.link_up = false;
}

/*
 * A running port keeps its address, which its application may be answering ARP with. It asks for a
 * reset instead, once for each new address.
 */
static bool
has_new_mac(struct rdmapmd_port *port)
{
	struct rte_ether_addr now;

	if (!port->running || !rdmapmd_port_has_interface_mac(port) ||
	    rdmapmd_netdev_get_mac(port->ifindex, &now) != 0 ||
	    rte_is_same_ether_addr(&now, &port->events.mac_reported))
		return false;
	port->events.mac_reported = now;
	if (rte_is_same_ether_addr(&now, &port->host.mac))
		return false;
	PMD_LOG(WARNING, port->name,
		"the interface's address is now " RTE_ETHER_ADDR_PRT_FMT
		". Reset or restart the port to take it over.",
		RTE_ETHER_ADDR_BYTES(&now));
	return true;
}

/*
 * Returns whether to ask for a reset. This thread serves all of EAL, so it waits only briefly, and
 * not for the control lock, which a secondary or a thread that reads statistics could keep from it.
 */
static bool
follow_interface(struct rdmapmd_port *port)
{
	bool reset;

	if (!rdmapmd_port_try_queues(port)) {
		report_in(port, LOCK_RETRY_US);
		return false;
	}
	if (rdmapmd_is_shortage(rdmapmd_mtu_refresh(port)))
		report_in(port, RETRY_US);
	reset = has_new_mac(port);
	rdmapmd_port_leave_queues(port);
	return reset;
}

/* The event that the application has yet to hear of, or RTE_ETH_EVENT_UNKNOWN. */
static enum rte_eth_event_type
take_event(struct rte_eth_dev *dev, struct rdmapmd_port *port)
{
	const struct rte_eth_intr_conf *wanted = &port->data->dev_conf.intr_conf;
	bool up;

	port->events.pending = false;
	if (rdmapmd_link_refresh(dev) != 0)
		report_in(port, RETRY_US);
	up = rdmapmd_link_is_up(dev) && !is_stopped(port);
	if (port->device->removed && !port->events.removal_reported) {
		port->events.removal_reported = true;
		/* The descriptor may stay readable from now on. */
		rte_intr_callback_unregister(port->events.device, on_device_event, port);
		PMD_LOG(ERR, port->name,
			"%s was removed or has failed. Close the port and probe it again.",
			port->device->name);
		return wanted->rmv ? RTE_ETH_EVENT_INTR_RMV : RTE_ETH_EVENT_UNKNOWN;
	}
	return atomic_exchange(&port->events.link_up, up) != up && wanted->lsc && !is_stopped(port)
		       ? RTE_ETH_EVENT_INTR_LSC
		       : RTE_ETH_EVENT_UNKNOWN;
}

/*
 * Applications close ports in their callbacks, and a file descriptor's handler cannot be
 * unregistered while it runs. So the callbacks are made from an alarm. It looks the port up by
 * number and is never cancelled: rte_eal_alarm_cancel() spins, and can starve the alarm it awaits.
 */
static void
report(void *arg)
{
	uint16_t port_id = (uintptr_t)arg;
	enum rte_eth_event_type event = RTE_ETH_EVENT_UNKNOWN;
	struct rdmapmd_port *port;
	bool reset = false;

	pthread_mutex_lock(&reporting[port_id]);
	port = rdmapmd_port_lock(port_id);
	if (port != NULL) {
		event = take_event(&rte_eth_devices[port_id], port);
		reset = follow_interface(port);
		rdmapmd_port_unlock();
	}
	if (event != RTE_ETH_EVENT_UNKNOWN)
		rte_eth_dev_callback_process(&rte_eth_devices[port_id], event, NULL);
	if (reset && rte_eth_dev_is_valid_port(port_id))
		rte_eth_dev_callback_process(&rte_eth_devices[port_id], RTE_ETH_EVENT_INTR_RESET,
					     NULL);
	pthread_mutex_unlock(&reporting[port_id]);
}

static void
schedule_report(uint16_t port_id, const struct rdmapmd_device *device)
{
	struct rdmapmd_port *port = rdmapmd_port_lock(port_id);

	if (port == NULL)
		return;
	if (port->device == device)
		report_in(port, 1);
	rdmapmd_port_unlock();
}

/* Each port of a device listens, and the one that gets an event tells them all. */
static void
on_device_event(void *arg)
{
	struct rdmapmd_device *device = ((struct rdmapmd_port *)arg)->device;

	rdmapmd_device_read_events(device);
	for (uint16_t port_id = 0; port_id < RTE_MAX_ETHPORTS; port_id++)
		schedule_report(port_id, device);
}

/* The messages only say that it is time to look: they may have overflowed, or be another's. */
static void
on_netlink(void *arg)
{
	struct rdmapmd_port *port = arg;
	char byte;

	for (int i = 0; i < NETLINK_READS; i++)
		if (recv(rte_intr_fd_get(port->events.netlink), &byte, 1, 0) < 0 &&
		    errno != ENOBUFS)
			break;
	schedule_report(port->data->port_id, port->device);
}

/* Takes over @fd, which may be a negative errno. */
static int
make_handle(struct rdmapmd_port *port, int fd, struct rte_intr_handle **handle)
{
	if (fd < 0)
		return PMD_FAIL(-fd, port->name, "cannot watch for events: %s. %s", strerror(-fd),
				rdmapmd_is_shortage(fd)
					? "Check the limit on open files (ulimit -n)."
					: "Allow this process to use netlink.");
	*handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	if (*handle == NULL) {
		close(fd);
		return PMD_NO_MEMORY(port->name, "an event handler");
	}
	rte_intr_fd_set(*handle, fd);
	rte_intr_type_set(*handle, RTE_INTR_HANDLE_EXT);
	return 0;
}

/*
 * After each new callback, EAL's interrupt thread reopens its epoll, and panics if another thread
 * has taken the last descriptor meanwhile. So a probe opens everything before it registers one.
 */
int
rdmapmd_events_open(struct rdmapmd_port *port)
{
	int ret = make_handle(port, rdmapmd_netdev_watch(), &port->events.netlink);
	int fd;

	if (ret != 0)
		return ret;
	rdmapmd_link_refresh(&rte_eth_devices[port->data->port_id]);
	port->events.link_up = rdmapmd_link_is_up(&rte_eth_devices[port->data->port_id]);
	fd = fcntl(port->device->event_fd, F_DUPFD_CLOEXEC, 0);
	ret = make_handle(port, fd >= 0 ? fd : -errno, &port->events.device);
	if (ret == 0 &&
	    (rte_intr_callback_register(port->events.netlink, on_netlink, port) != 0 ||
	     rte_intr_callback_register(port->events.device, on_device_event, port) != 0))
		return PMD_NO_MEMORY(port->name, "an event handler");
	return ret;
}

static void
stop_listening(struct rdmapmd_port *port, struct rte_intr_handle *handle,
	       rte_intr_callback_fn handler)
{
	if (handle == NULL)
		return;
	while (rte_intr_callback_unregister(handle, handler, port) == -EAGAIN)
		rte_delay_us_sleep(HANDLER_WAIT_US);
	close(rte_intr_fd_get(handle));
	rte_intr_instance_free(handle);
}

void
rdmapmd_events_close(struct rdmapmd_port *port)
{
	/* Wait for a report in progress. Later ones will not find the port. */
	pthread_mutex_lock(&reporting[port->data->port_id]);
	pthread_mutex_unlock(&reporting[port->data->port_id]);
	stop_listening(port, port->events.netlink, on_netlink);
	stop_listening(port, port->events.device, on_device_event);
}
