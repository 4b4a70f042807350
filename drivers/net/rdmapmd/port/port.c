/* SPDX-License-Identifier: BSD-3-Clause */
#include "port.h"

#define TRY_NS 5000000

static struct rdmapmd_port *ports[RTE_MAX_ETHPORTS];
static pthread_rwlock_t ports_lock = PTHREAD_RWLOCK_INITIALIZER;

void
rdmapmd_port_init(struct rdmapmd_port *port)
{
	pthread_mutexattr_t attr;

	port->decoy.words[1] = port->decoy.loop;
	for (size_t i = 0; i < RTE_DIM(port->decoy.loop); i++)
		port->decoy.loop[i] = port->decoy.loop;
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_RECURSIVE);
	/* The kernel hands such a mutex to the next waiter, so a busy thread cannot keep it. */
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&port->queue_states, &attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_NONE);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&port->control, &attr);
	pthread_mutexattr_destroy(&attr);
}

/* A secondary that dies in a call leaves nothing half-done: it only reads, or moves baselines. */
void
rdmapmd_port_enter(struct rdmapmd_port *port)
{
	if (pthread_mutex_lock(&port->control) == EOWNERDEAD)
		pthread_mutex_consistent(&port->control);
}

void
rdmapmd_port_leave(struct rdmapmd_port *port)
{
	pthread_mutex_unlock(&port->control);
}

void
rdmapmd_port_enter_queues(struct rdmapmd_port *port)
{
	pthread_mutex_lock(&port->queue_states);
}

bool
rdmapmd_port_try_queues(struct rdmapmd_port *port)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_nsec += TRY_NS;
	deadline.tv_sec += deadline.tv_nsec / NS_PER_S;
	deadline.tv_nsec %= NS_PER_S;
	return pthread_mutex_timedlock(&port->queue_states, &deadline) == 0;
}

void
rdmapmd_port_leave_queues(struct rdmapmd_port *port)
{
	pthread_mutex_unlock(&port->queue_states);
}

static int
read_interface(struct rdmapmd_port *port)
{
	struct rte_ether_addr *mac = &port->filters.macs[0];
	struct rte_eth_link link = {0};
	int ret = rdmapmd_netdev_get_mac(port->ifindex, mac);

	ret = ret ?: rdmapmd_netdev_get_mtu(port->ifindex, &port->data->mtu);
	ret = ret ?: rdmapmd_netdev_get_link(port->ifindex, &link, &port->speeds);
	if (ret != 0)
		return rdmapmd_host_failure(&port->host, "read the interface's settings", ret);
	port->host.mac = *mac;
	if (rte_is_same_ether_addr(mac, &port->args.mac) && !rdmapmd_args_claim(&port->args) &&
	    !port->args.copy)
		PMD_LOG(WARNING, port->name,
			"mac= is the interface's own address, so the kernel will lose its unicast "
			"traffic. Give another one to share the port.");
	if (!rte_is_zero_ether_addr(&port->args.mac))
		*mac = port->args.mac;
	port->data->mac_addrs[0] = *mac;
	return 0;
}

int
rdmapmd_port_bind(struct rte_eth_dev *dev, const struct rdmapmd_location *at)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret;

	if (at->port > UINT8_MAX)
		return PMD_FAIL(ERANGE, port->name,
				"this is port %u of %s. " RDMAPMD_HIGH_PORT_REMEDY ".", at->port,
				at->ibdev);
	port->ifindex = at->ifindex;
	port->ib_port = at->port;
	port->is_vf = at->is_vf;
	dev->data->numa_node = at->numa_node;
	ret = rdmapmd_adapter_get(port->name, at, port->args.sq_db_nc, &port->device,
				  &port->registry);
	if (ret == 0 && at->ifindex == 0)
		ret = PMD_FAIL(ENODEV, port->name,
			       "port %u of %s has no interface in this network namespace. Move it "
			       "here with ip link set IFACE netns, or name another port.",
			       at->port, at->ibdev);
	ret = ret ?: rdmapmd_host_hold(&port->host, port->name, at, &port->args);
	return ret ?: read_interface(port);
}

void
rdmapmd_port_unbind(struct rdmapmd_port *port)
{
	rdmapmd_host_release(&port->host);
	rdmapmd_adapter_put(port->device);
}

/* Claims without tcp= take every protocol, unless udp= is among them. */
static int
may_take_ports(const struct rdmapmd_port *port, struct rdmapmd_taken *taken)
{
	const struct rdmapmd_claims *claims = &port->args.claims;
	const struct rdmapmd_ssh_ports *ssh = &port->host.ssh;
	int ret = 0;

	if (claims->tcp.count + claims->udp.count == 0)
		return rdmapmd_host_may_take(&port->host, taken);
	taken->tcp_port_mask = UINT16_MAX;
	for (unsigned int i = 0; i < ssh->count; i++) {
		taken->tcp_port = ssh->ports[i];
		for (uint32_t j = 0; j < claims->tcp.count && ret == 0; j++)
			if (claims->tcp.ranges[j].first <= taken->tcp_port &&
			    taken->tcp_port <= claims->tcp.ranges[j].last)
				ret = rdmapmd_host_may_take(&port->host, taken);
	}
	return ret;
}

/* Without mac=, a port can take any address's frames, by its filters or promiscuous mode. */
int
rdmapmd_port_may_take_traffic(struct rdmapmd_port *port)
{
	const struct rdmapmd_ip_claims *ip = &port->args.claims.ip;
	struct rdmapmd_taken taken = {.mac = port->args.mac};
	int ret = rdmapmd_host_survey(&port->host);

	if (ret != 0 || port->args.copy || port->data->nb_rx_queues == 0)
		return ret;
	if (!rte_is_zero_ether_addr(&port->args.mac))
		memset(&taken.mac_mask, 0xff, sizeof(taken.mac_mask));
	if (ip->count == 0)
		return may_take_ports(port, &taken);
	memset(taken.ip_mask, 0xff, sizeof(taken.ip_mask));
	for (uint32_t i = 0; i < ip->count && ret == 0; i++) {
		taken.ip_version = ip->addresses[i].version;
		memcpy(taken.ip, ip->addresses[i].address, sizeof(taken.ip));
		ret = may_take_ports(port, &taken);
	}
	return ret;
}

void
rdmapmd_port_publish(uint16_t port_id, struct rdmapmd_port *port)
{
	pthread_rwlock_wrlock(&ports_lock);
	ports[port_id] = port;
	pthread_rwlock_unlock(&ports_lock);
}

struct rdmapmd_port *
rdmapmd_port_lock(uint16_t port_id)
{
	pthread_rwlock_rdlock(&ports_lock);
	if (port_id < RTE_DIM(ports) && ports[port_id] != NULL)
		return ports[port_id];
	pthread_rwlock_unlock(&ports_lock);
	return NULL;
}

void
rdmapmd_port_unlock(void)
{
	pthread_rwlock_unlock(&ports_lock);
}
