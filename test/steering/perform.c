/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls of ethdev and rte_flow that ask the driver for each change. */

#include <stdio.h>
#include <string.h>

#include <rte_version.h>

#include "story.h"

#define ACTION_TYPE(name) RTE_FLOW_ACTION_TYPE_##name
#define RX_RING 256
#define TX_RING 64

/* ---- Rules ---- */

struct port *live_ports[PORTS];
struct rte_mempool *story_pool, *halves_pool;

static struct handle {
	struct rte_flow *flow;
	struct rte_flow_pattern_template *pattern;
	struct rte_flow_actions_template *actions;
	struct rte_flow_template_table *table;
} handles[PORTS][RULES_A_PORT];

struct action_list {
	unsigned int count;
	struct rte_flow_action actions[16];
	union {
		struct rte_flow_action_modify_field field;
		struct rte_flow_action_rss rss;
		uint8_t bytes[64];
	} confs[16];
};

static void
add_action(struct action_list *list, enum rte_flow_action_type type, const void *conf, size_t size)
{
	list->actions[list->count] = (struct rte_flow_action){
		type, size != 0 ? memcpy(&list->confs[list->count], conf, size) : NULL};
	list->count++;
}

#define ADD(list, name, type, ...)                                \
	add_action(list, RTE_FLOW_ACTION_TYPE_##name,             \
		   &(struct rte_flow_action_##type){__VA_ARGS__}, \
		   sizeof(struct rte_flow_action_##type))

static void
add_setting(struct action_list *list, const struct change *change, enum rte_flow_action_type type,
	    enum rte_flow_field_id field, const uint8_t *value, unsigned int bits)
{
	struct rte_flow_action_modify_field modify = {RTE_FLOW_MODIFY_SET, .dst.field = field,
						      .src.field = RTE_FLOW_FIELD_VALUE,
						      .width = bits};

	memcpy(modify.src.value, value, (bits + 7) / 8);
	if (change->style == BY_MODIFY_FIELD)
		add_action(list, ACTION_TYPE(MODIFY_FIELD), &modify, sizeof(modify));
	else
		add_action(list, type, value, (bits + 7) / 8);
}

#define SETTING(edit, action, field, ...)                                                   \
	do {                                                                                \
		if (rule->edits & (edit))                                                   \
			add_setting(list, change, ACTION_TYPE(action), field, __VA_ARGS__); \
	} while (0)
#define FIELD(name) RTE_FLOW_FIELD_##name

static void
add_edits(struct action_list *list, const struct change *change)
{
	static uint8_t tunnel[50];
	const struct flow_rule *rule = &change->rule;
	const uint8_t ipv6[16] = {0x20, 1, 0x0d, 0xb8, [15] = rule->value};
	const uint8_t mac[6] = {2, [5] = rule->value};

	if (rule->edits & DECAPSULATES)
		add_action(list, ACTION_TYPE(VXLAN_DECAP), NULL, 0);
	SETTING(SETS_SOURCE_MAC, SET_MAC_SRC, FIELD(MAC_SRC), mac, 48);
	SETTING(SETS_DESTINATION_MAC, SET_MAC_DST, FIELD(MAC_DST), mac, 48);
	if (rule_has_item(rule, ITEM_TYPE(IPV6))) {
		SETTING(SETS_SOURCE_IP, SET_IPV6_SRC, FIELD(IPV6_SRC), ipv6, 128);
		SETTING(SETS_DESTINATION_IP, SET_IPV6_DST, FIELD(IPV6_DST), ipv6, 128);
		SETTING(SETS_TTL, SET_TTL, FIELD(IPV6_HOPLIMIT), &ipv6[15], 8);
		SETTING(SETS_DSCP, SET_IPV6_DSCP, FIELD(IPV6_DSCP), &ipv6[15], 6);
	} else {
		SETTING(SETS_SOURCE_IP, SET_IPV4_SRC, FIELD(IPV4_SRC), &ipv6[12], 32);
		SETTING(SETS_DESTINATION_IP, SET_IPV4_DST, FIELD(IPV4_DST), &ipv6[12], 32);
		SETTING(SETS_TTL, SET_TTL, FIELD(IPV4_TTL), &ipv6[15], 8);
		SETTING(SETS_DSCP, SET_IPV4_DSCP, FIELD(IPV4_DSCP), &ipv6[15], 6);
	}
	SETTING(SETS_SOURCE_PORT, SET_TP_SRC,
		rule_has_item(rule, ITEM_TYPE(TCP)) ? FIELD(TCP_PORT_SRC) : FIELD(UDP_PORT_SRC),
		&ipv6[14], 16);
	if (!(rule->edits & ENCAPSULATES))
		return;
	/* The NIC fills in the lengths and the checksum. */
	memcpy(tunnel, encapsulate(rule, ipv6, sizeof(ipv6))->bytes, sizeof(tunnel));
	tunnel[17] = tunnel[24] = tunnel[25] = tunnel[39] = 0;
	ADD(list, RAW_ENCAP, raw_encap, tunnel, NULL, sizeof(tunnel));
}

static void
add_actions(struct action_list *list, const struct change *change)
{
	const struct flow_rule *rule = &change->rule;
	const struct spread *spread = &rule->spread;

	if (rule->passthru)
		add_action(list, ACTION_TYPE(PASSTHRU), NULL, 0);
	add_edits(list, change);
	if (change->style == WITH_COUNT)
		ADD(list, COUNT, count, 0);
	if (rule->mark == FLAGGED)
		add_action(list, ACTION_TYPE(FLAG), NULL, 0);
	else if (rule->mark != 0)
		ADD(list, MARK, mark, rule->mark);
	if (rule->ending == DROPS || rule->ending == SENDS_TO_KERNEL)
		add_action(list,
			   rule->ending == DROPS ? ACTION_TYPE(DROP) : ACTION_TYPE(SEND_TO_KERNEL),
			   NULL, 0);
	else if (rule->ending == JUMPS)
		ADD(list, JUMP, jump, rule->target);
	else if (rule->ending == DELIVERS && spread->types == 0)
		ADD(list, QUEUE, queue, spread->queues[0]);
	else if (rule->ending == DELIVERS)
		ADD(list, RSS, rss,
		    spread->key == SYMMETRIC_KEY ? RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ
						 : RTE_ETH_HASH_FUNCTION_DEFAULT,
		    spread->inner ? 2 : 0, spread->types,
		    spread->key == OTHER_KEY ? RSS_KEY_SIZE : 0, spread->count,
		    spread->key == OTHER_KEY ? keys[OTHER_KEY] : NULL, spread->queues);
}

static void
forget(uint16_t id, struct handle *handle)
{
	if (handle->table != NULL)
		assert_ok(rte_flow_template_table_destroy(id, handle->table, NULL));
	if (handle->actions != NULL)
		assert_ok(rte_flow_actions_template_destroy(id, handle->actions, NULL));
	if (handle->pattern != NULL)
		assert_ok(rte_flow_pattern_template_destroy(id, handle->pattern, NULL));
	*handle = (struct handle){0};
}

static void
forget_all(unsigned int port)
{
	for (unsigned int i = 0; i < RULES_A_PORT; i++)
		forget(live_ports[port]->id, &handles[port][i]);
}

static bool
operation_succeeds(uint16_t id)
{
	struct rte_flow_op_result result;

	assert_ok(rte_flow_push(id, 0, NULL));
	assert_int_equal(rte_flow_pull(id, 0, &result, 1, NULL), 1);
	return result.status == RTE_FLOW_OP_SUCCESS;
}

/* The actions are their own masks, so a value of 0 comes from the rule and others do not. */
static struct rte_flow *
create_by_template(uint16_t id, struct handle *handle, const struct rte_flow_attr *attributes,
		   const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		   struct rte_flow_error *error)
{
	const struct rte_flow_pattern_template_attr for_pattern = {.ingress = attributes->ingress,
								   .egress = attributes->egress};
	const struct rte_flow_actions_template_attr for_actions = {.ingress = attributes->ingress,
								   .egress = attributes->egress};
	struct rte_flow *flow;

	handle->pattern = rte_flow_pattern_template_create(id, &for_pattern, pattern, error);
	handle->actions =
		rte_flow_actions_template_create(id, &for_actions, actions, actions, error);
	if (handle->pattern != NULL && handle->actions != NULL)
		handle->table = rte_flow_template_table_create(
			id,
			&(struct rte_flow_template_table_attr){.flow_attr = *attributes,
							       .nb_flows = 1},
			&handle->pattern, 1, &handle->actions, 1, error);
	if (handle->table == NULL)
		return NULL;
	flow = rte_flow_async_create(id, 0, &(struct rte_flow_op_attr){0}, handle->table, pattern,
				     0, actions, 0, NULL, error);
	assert_true(flow == NULL || operation_succeeds(id));
	return flow;
}

static int
create_rule(uint16_t id, const struct change *change, struct rte_flow_error *error)
{
	const struct flow_rule *rule = &change->rule;
	const struct rte_flow_attr attributes = {rule->group, rule->priority, !rule->egress,
						 rule->egress};
	struct handle *handle = &handles[change->port][change->value];
	struct action_list list = {0};
	struct rule terms = {0};
	int ret;

	memcpy(terms.pattern, rule->pattern, sizeof(rule->pattern));
	add_actions(&list, change);
	forget(id, handle); /* A stop may have flushed the last rule. */
	if (change->style == AFTER_VALIDATING) {
		ret = rte_flow_validate(id, &attributes, pattern_of(&terms), list.actions, error);
		if (ret != 0)
			return ret;
	}
	handle->flow =
		change->style == BY_TEMPLATE
			? create_by_template(id, handle, &attributes, pattern_of(&terms),
					     list.actions, error)
			: rte_flow_create(id, &attributes, pattern_of(&terms), list.actions, error);
	ret = handle->flow != NULL ? 0 : -rte_errno;
	if (ret != 0)
		forget(id, handle);
	/* No refusal is lawful with this errno. */
	return ret == -ENOTSUP && change->style == AFTER_VALIDATING ? -EPROTO : ret;
}

static int
destroy_rule(uint16_t id, struct handle *handle, struct rte_flow_error *error)
{
	int ret;

	if (handle->table == NULL)
		ret = rte_flow_destroy(id, handle->flow, error);
	else
		ret = rte_flow_async_destroy(id, 0, &(struct rte_flow_op_attr){0}, handle->flow,
					     NULL, error)
			      ?: operation_succeeds(id) ? 0
							: -EIO;
	if (ret == 0)
		forget(id, handle);
	return ret;
}

/* ---- Ports ---- */

static struct rte_eth_rss_conf
rss_conf_of(const struct spread *spread)
{
	struct rte_eth_rss_conf conf = {.rss_key = (uint8_t *)(uintptr_t)keys[spread->key],
					.rss_key_len = RSS_KEY_SIZE,
					.rss_hf = spread->types};

#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
	if (spread->key == SYMMETRIC_KEY)
		conf = (struct rte_eth_rss_conf){.rss_hf = spread->types,
						 .algorithm =
							 RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ};
#endif
	return conf;
}

static int
open_port(const struct change *change)
{
	const struct rte_flow_queue_attr *queue = &(struct rte_flow_queue_attr){4};
	struct port_config config = rss_config(RX_QUEUES, 0);
	const char *claims = change->claims->devargs;
	struct port *port;
	char devargs[128];

	snprintf(devargs, sizeof(devargs), "keep_flows=%u,rx_vec_en=%u%s%s%s",
		 change->circumstances.keep_flows, change->burst != SCALAR_BURST,
		 change->lacp_by_user ? ",lacp_by_user=1" : "", *claims != '\0' ? "," : "", claims);
	config.devargs = devargs;
	config.pool = story_pool;
	config.rx_ring = RX_RING;
	config.tx_queues = TX_QUEUES;
	config.tx_ring = TX_RING;
	config.filtered = !change->value;
	config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	if (change->burst == SCATTERING_BURST) {
		config.pool = halves_pool;
		config.rx_ring *= 2;
		config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_SCATTER;
	}
	config.conf.rx_adv_conf.rss_conf = rss_conf_of(&change->spread);
	port = port_try_probe(&config);
	if (port == NULL)
		return -ENODEV;
	live_ports[change->port] = port;
	return port_try_configure(port)
		       ?: rte_flow_configure(port->id, &(struct rte_flow_port_attr){0}, 1, &queue,
					     NULL);
}

static int
list_addresses(uint16_t id, const struct change *change)
{
	struct rte_ether_addr list[ADDRESSES];
	unsigned int count = 0;

	for (unsigned int i = 0; i < ADDRESSES; i++)
		if (change->value >> i & 1)
			list[count++] = addresses[i];
	if (change->kind == LIST_GROUPS)
		return rte_eth_dev_set_mc_addr_list(id, count != 0 ? list : NULL, count);
	return change->kind == ADD_ADDRESS ? rte_eth_dev_mac_addr_add(id, list, 0)
					   : rte_eth_dev_mac_addr_remove(id, list);
}

/* No frame has the crowd's other ids. It is listed whole or not at all. */
static int
list_vlans(uint16_t id, unsigned int first, bool on)
{
	unsigned int count = first == VLAN_CROWD ? CROWD_SIZE : 1, done = 0;
	int ret = 0;

	while (done < count &&
	       (ret = rte_eth_dev_vlan_filter(id, first + (on ? done : count - 1 - done), on)) == 0)
		done++;
	while (ret != 0 && on && done != 0)
		assert_ok(rte_eth_dev_vlan_filter(id, first + --done, false));
	return ret;
}

static int
set_table(uint16_t id, const struct spread *spread)
{
	struct rte_eth_rss_reta_entry64 table[TABLE_SIZE / 64];

	for (unsigned int i = 0; i < TABLE_SIZE; i++) {
		table[i / 64].mask = UINT64_MAX;
		table[i / 64].reta[i % 64] = spread->queues[i % spread->count];
	}
	return rte_eth_dev_rss_reta_update(id, table, TABLE_SIZE);
}

/* These calls may wait for the NIC. */
static int
change_queues(struct port *port, const struct change *change)
{
	switch (change->kind) {
	case START_PORT:
		return port_try_start(port);
	case STOP_PORT:
		return rte_eth_dev_stop(port->id);
	case CLOSE_PORT:
		port_close(port);
		live_ports[change->port] = NULL;
		memset(handles[change->port], 0, sizeof(handles[0]));
		return 0;
	case STOP_RX_QUEUE:
		return rte_eth_dev_rx_queue_stop(port->id, change->value);
	case SET_UP_RX_QUEUE:
		return rte_eth_rx_queue_setup(port->id, change->value, port->config.rx_ring,
					      SOCKET_ID_ANY, NULL, port->pool)
			       ?: rte_eth_dev_rx_queue_start(port->id, change->value);
	case START_RX_QUEUE:
		return rte_eth_dev_rx_queue_start(port->id, change->value);
	case STOP_TX_QUEUE:
		return rte_eth_dev_tx_queue_stop(port->id, change->value);
	case SET_UP_TX_QUEUE:
		return rte_eth_tx_queue_setup(port->id, change->value, TX_RING, SOCKET_ID_ANY, NULL)
			       ?: rte_eth_dev_tx_queue_start(port->id, change->value);
	default:
		return rte_eth_dev_tx_queue_start(port->id, change->value);
	}
}

static int
change_steering(uint16_t id, const struct change *change, struct rte_flow_error *error)
{
	struct rte_eth_rss_conf rss = rss_conf_of(&change->spread);
	int ret;

	switch (change->kind) {
	case SET_PROMISCUOUS:
		return (change->value ? rte_eth_promiscuous_enable
				      : rte_eth_promiscuous_disable)(id);
	case SET_ALL_MULTICAST:
		return (change->value ? rte_eth_allmulticast_enable
				      : rte_eth_allmulticast_disable)(id);
	case SET_ISOLATED:
		return rte_flow_isolate(id, change->value, error);
	case ADD_ADDRESS ... LIST_GROUPS:
		return list_addresses(id, change);
	case SET_VLAN_FILTER:
		return rte_eth_dev_set_vlan_offload(id, change->value ? RTE_ETH_VLAN_FILTER_OFFLOAD
								      : 0);
	case LIST_VLAN ... UNLIST_VLAN:
		return list_vlans(id, change->value, change->kind == LIST_VLAN);
	case SET_HASH:
		return rte_eth_dev_rss_hash_update(id, &rss);
	case SET_TABLE:
		return set_table(id, &change->spread);
	case CREATE_RULE:
		return create_rule(id, change, error);
	case DESTROY_RULE:
		return destroy_rule(id, &handles[change->port][change->value], error);
	default:
		ret = rte_flow_flush(id, error);
		if (ret == 0)
			forget_all(change->port);
		return ret;
	}
}

int
perform_change(const struct change *change, const char **why)
{
	struct port *port = live_ports[change->port];
	struct rte_flow_error error = {0};
	int ret;

	if (change->kind == OPEN_PORT) {
		ret = open_port(change);
	} else if (change->kind <= CLOSE_PORT ||
		   (change->kind >= STOP_RX_QUEUE && change->kind <= START_TX_QUEUE)) {
		rdmapmd_sim_set_stepped(false);
		ret = change_queues(port, change);
		rdmapmd_sim_set_stepped(true);
	} else {
		ret = change_steering(port->id, change, &error);
	}
	*why = error.message ?: "";
	return ret;
}
