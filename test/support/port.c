/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a port under test, with either driver. */

#include <stdio.h>
#include <string.h>

#include <rte_dev.h>
#include <rte_vect.h>

#include "harness.h"

/* A slot is in use while it has a device. */
static struct port ports[RTE_MAX_ETHPORTS];

static struct port *
free_slot(void)
{
	struct port *port = ports;

	while (port->device != NULL)
		port++;
	*port = (struct port){0};
	return port;
}

static void
fill_defaults(struct port_config *config)
{
	config->rx_queues = config->rx_queues ?: 1;
	config->tx_queues = config->tx_queues ?: 1;
	config->rx_ring = config->rx_ring ?: 256;
	config->tx_ring = config->tx_ring ?: 256;
	config->simd = config->simd ?: RTE_VECT_SIMD_256;
}

static struct port *
plug(struct port *port, const char *bus, const char *devargs)
{
	struct rte_eth_dev_info info;

	if (rte_eal_hotplug_add(bus, port->name, devargs) != 0)
		return NULL;
	assert_ok(rte_eth_dev_get_port_by_name(port->name, &port->id));
	assert_ok(rte_eth_dev_info_get(port->id, &info));
	port->device = info.device;
	fill_defaults(&port->config);
	return port;
}

struct port *
port_try_probe_vdev(const char *devargs)
{
	struct port *port = free_slot();

	snprintf(port->name, sizeof(port->name), "net_rdmapmd%d", (int)(port - ports));
	return plug(port, "vdev", devargs);
}

struct port *
port_try_probe(const struct port_config *config)
{
	const char *more = config->devargs ?: "", *comma = *more != '\0' ? "," : "";
	struct port *port;
	char devargs[512];

	if (config->mlx5) {
		harness_used_mlx5 = true;
		port = free_slot();
		snprintf(port->name, sizeof(port->name), "0000:af:00.%u", config->nic);
		snprintf(devargs, sizeof(devargs), WITHOUT_DEVX "%s%s", comma, more);
		port = plug(port, "pci", devargs);
	} else {
		snprintf(devargs, sizeof(devargs), "iface=sim%u%s%s", config->nic, comma, more);
		port = port_try_probe_vdev(devargs);
	}
	if (port == NULL)
		return NULL;
	port->nic = config->nic;
	port->pool = config->pool;
	port->config = *config;
	fill_defaults(&port->config);
	rdmapmd_sim_set_wire(port->nic, RDMAPMD_SIM_WIRE_CAPTURE);
	return port;
}

struct port *
port_probe(const struct port_config *config)
{
	struct port *port = port_try_probe(config);

	assert_non_null(port);
	return port;
}

static void
limit_simd(const struct port *port)
{
	assert_ok(rte_vect_set_max_simd_bitwidth(port->config.simd));
}

int
port_try_configure(struct port *port)
{
	const struct port_config *config = &port->config;
	int error;

	if (port->pool == NULL)
		port->pool = pool_create(config->rx_queues * config->rx_ring + 1024, 0);
	limit_simd(port);
	error = rte_eth_dev_configure(port->id, config->rx_queues, config->tx_queues,
				      &config->conf);
	for (uint16_t i = 0; error == 0 && i < config->tx_queues; i++)
		error = rte_eth_tx_queue_setup(port->id, i, config->tx_ring, SOCKET_ID_ANY, NULL);
	for (uint16_t i = 0; error == 0 && i < config->rx_queues; i++)
		error = rte_eth_rx_queue_setup(port->id, i, config->rx_ring, SOCKET_ID_ANY, NULL,
					       port->pool);
	if (error == 0 && !config->filtered)
		error = rte_eth_promiscuous_enable(port->id);
	return error;
}

void
port_configure(struct port *port)
{
	assert_ok(port_try_configure(port));
}

int
port_try_start(struct port *port)
{
	limit_simd(port);
	return rte_eth_dev_start(port->id);
}

void
port_start(struct port *port)
{
	assert_ok(port_try_start(port));
	tsan_ignore_device_registers();
}

struct port *
port_open(const struct port_config *config)
{
	struct port *port = port_probe(config);

	port_configure(port);
	port_start(port);
	return port;
}

void
port_stop(struct port *port)
{
	bool stepped = rdmapmd_sim_set_stepped(false);
	int error = rte_eth_dev_stop(port->id);

	rdmapmd_sim_set_stepped(stepped);
	assert_ok(error);
}

void
port_close(struct port *port)
{
	struct rte_device *device = port->device;

	port->device = NULL;
	if (rte_eth_dev_is_valid_port(port->id)) {
		port_stop(port);
		assert_ok(rte_eth_dev_close(port->id));
	}
	assert_ok(rte_dev_remove(device));
}

void
ports_close_all(void)
{
	for (unsigned int i = 0; i < RTE_DIM(ports); i++)
		if (ports[i].device != NULL)
			port_close(&ports[i]);
}

struct rte_eth_stats
port_stats(const struct port *port)
{
	struct rte_eth_stats stats;

	assert_ok(rte_eth_stats_get(port->id, &stats));
	return stats;
}

uint64_t
port_xstat(const struct port *port, const char *name)
{
	uint64_t id, value;

	if (rte_eth_xstats_get_id_by_name(port->id, name, &id) != 0)
		fail_msg("there is no xstat %s", name);
	assert_int_equal(rte_eth_xstats_get_by_id(port->id, &id, &value, 1), 1);
	return value;
}

void
port_send(struct port *port, uint16_t queue, struct rte_mbuf *packet)
{
	assert_int_equal(rte_eth_tx_burst(port->id, queue, &packet, 1), 1);
	rdmapmd_sim_settle();
}

uint16_t
port_offer(struct port *port, uint16_t queue, struct rte_mbuf **packets, uint16_t count)
{
	uint16_t sent = rte_eth_tx_burst(port->id, queue, packets, count);

	rte_pktmbuf_free_bulk(packets + sent, count - sent);
	rdmapmd_sim_step();
	return sent;
}

void
port_send_all(struct port *port, uint16_t queue, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int refusals = 0;

	while (count > 0) {
		uint16_t sent =
			rte_eth_tx_burst(port->id, queue, packets, RTE_MIN(count, UINT16_MAX + 0U));

		refusals = sent == 0 ? refusals + 1 : 0;
		if (refusals == 100)
			fail_msg("Tx queue %u takes no more packets", queue);
		packets += sent;
		count -= sent;
		rdmapmd_sim_settle();
	}
}

unsigned int
port_reclaim(struct port *port, uint16_t queue)
{
	unsigned int total = 0;

	/* The first call may only ask the NIC for the last completion. */
	for (int round = 0; round < 3; round++) {
		int freed;

		rdmapmd_sim_settle();
		freed = rte_eth_tx_done_cleanup(port->id, queue, 0);
		assert_true(freed >= 0);
		total += freed;
	}
	return total;
}

unsigned int
port_receive(struct port *port, uint16_t queue, struct rte_mbuf **packets, unsigned int max)
{
	unsigned int count = 0, empty = 0;

	/* A burst that meets an error may return nothing although more is waiting. */
	while (count < max && empty < 3) {
		uint16_t got = rte_eth_rx_burst(port->id, queue, packets + count,
						RTE_MIN(max - count, 64U));

		empty = got == 0 ? empty + 1 : 0;
		count += got;
	}
	return count;
}

void
assert_traffic_flows(struct port *port)
{
	struct rte_mbuf *packets[8];

	assert_int_equal(wire_inject_numbered(port, 0xf100, 3, 100), 3);
	rdmapmd_sim_settle();
	assert_int_equal(port_receive(port, 0, packets, RTE_DIM(packets)), 3);
	for (unsigned int i = 0; i < 3; i++)
		assert_mbuf_numbered(packets[i], 0xf100 + i, 100);
	port_send_all(port, 0, packets, 3);
	for (unsigned int i = 0; i < 3; i++)
		assert_wire_numbered(port, 0xf100 + i, 100);
	if (!port->config.mlx5)
		port_reclaim(port, 0);
}
