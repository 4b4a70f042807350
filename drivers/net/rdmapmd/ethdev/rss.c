/* SPDX-License-Identifier: BSD-3-Clause */
/* The port's RSS key, hash types and redirection table. */
#include "ethdev.h"

#include "flow/filter.h"
#include "flow/rss.h"

#if RDMAPMD_DPDK_SINCE(23, 11)
#define IS_SYMMETRIC(conf) ((conf)->algorithm == RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ)
#define SET_SYMMETRIC(conf, on) \
	((conf)->algorithm =    \
		 (on) ? RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ : RTE_ETH_HASH_FUNCTION_TOEPLITZ)
#else
#define IS_SYMMETRIC(conf) false
#define SET_SYMMETRIC(conf, on) ((void)0)
#endif

/* The NIC's hash is symmetric by its key. */
static int
set_hash(const struct rdmapmd_port *port, const struct rte_eth_rss_conf *conf,
	 struct rdmapmd_filters *filters)
{
	const uint8_t *key = conf->rss_key_len != 0 ? conf->rss_key : NULL;
	bool symmetric = IS_SYMMETRIC(conf);
	const char *why;

	if (key != NULL && conf->rss_key_len != RDMAPMD_RSS_KEY_LEN)
		return PMD_FAIL(EINVAL, port->name, "the RSS key has %u bytes. Give one of %u.",
				conf->rss_key_len, RDMAPMD_RSS_KEY_LEN);
	if (key == NULL && symmetric && rdmapmd_rss_asymmetry(0, filters->rss_key) != NULL)
		key = rdmapmd_symmetric_rss_key;
	if (key != NULL)
		memcpy(filters->rss_key, key, RDMAPMD_RSS_KEY_LEN);
	filters->rss_types = conf->rss_hf;
	filters->rss_symmetric = symmetric;
	why = symmetric ? rdmapmd_rss_asymmetry(conf->rss_hf, filters->rss_key) : NULL;
	return why != NULL ? PMD_FAIL(EINVAL, port->name, "%s.", why) : 0;
}

int
rdmapmd_rss_configure(struct rdmapmd_port *port, struct rdmapmd_filters *filters)
{
	const struct rte_eth_conf *conf = &port->data->dev_conf;
	uint16_t queues = port->data->nb_rx_queues;
	int ret;

	memcpy(filters->rss_key, rdmapmd_default_rss_key, RDMAPMD_RSS_KEY_LEN);
	filters->reta_set = false;
	ret = set_hash(port, &conf->rx_adv_conf.rss_conf, filters);
	if (!(conf->rxmode.mq_mode & RTE_ETH_MQ_RX_RSS_FLAG))
		filters->rss_types = 0;
	for (size_t i = 0; i < RTE_DIM(filters->reta); i++)
		filters->reta[i] = queues != 0 ? i % queues : 0;
	return ret;
}

int
rdmapmd_op_rss_hash_update(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rdmapmd_filters filters = port->filters;
	int ret = set_hash(port, conf, &filters);

	return ret != 0 ? ret : rdmapmd_filters_change(port, &filters);
}

int
rdmapmd_op_rss_hash_conf_get(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	const struct rdmapmd_filters *filters = &rdmapmd_port(dev)->filters;

	if (conf->rss_key != NULL && conf->rss_key_len >= RDMAPMD_RSS_KEY_LEN)
		memcpy(conf->rss_key, filters->rss_key, RDMAPMD_RSS_KEY_LEN);
	conf->rss_key_len = RDMAPMD_RSS_KEY_LEN;
	conf->rss_hf = filters->rss_types;
	SET_SYMMETRIC(conf, filters->rss_symmetric);
	return 0;
}

static int
check_reta_size(const struct rdmapmd_port *port, uint16_t size)
{
	if (size != 0 && size <= port->device->caps.reta_size)
		return 0;
	return PMD_FAIL(EINVAL, port->name, "a RETA cannot have %u entries. Give 1 to %u.", size,
			port->device->caps.reta_size);
}

static bool
is_selected(const struct rte_eth_rss_reta_entry64 *conf, unsigned int entry)
{
	return conf[entry / RTE_ETH_RETA_GROUP_SIZE].mask &
	       RTE_BIT64(entry % RTE_ETH_RETA_GROUP_SIZE);
}

/* A smaller table is repeated, as in net_mlx5. */
int
rdmapmd_op_reta_update(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf,
		       uint16_t size)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rdmapmd_filters filters = port->filters;
	int ret = check_reta_size(port, size);

	if (ret != 0)
		return ret;
	for (size_t i = 0; i < RTE_DIM(filters.reta); i++) {
		unsigned int entry = i % size;

		if (is_selected(conf, entry))
			filters.reta[i] = conf[entry / RTE_ETH_RETA_GROUP_SIZE]
						  .reta[entry % RTE_ETH_RETA_GROUP_SIZE];
	}
	filters.reta_set = true;
	return rdmapmd_filters_change(port, &filters);
}

int
rdmapmd_op_reta_query(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size)
{
	const struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret = check_reta_size(port, size);

	for (unsigned int i = 0; i < size && ret == 0; i++)
		if (is_selected(conf, i))
			conf[i / RTE_ETH_RETA_GROUP_SIZE].reta[i % RTE_ETH_RETA_GROUP_SIZE] =
				port->filters.reta[i];
	return ret;
}
