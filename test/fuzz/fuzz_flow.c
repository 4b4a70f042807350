/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Any rte_flow rule is either refused with a reason, or taken by the modelled NIC, which checks it
 * as Linux does. Validation and creation agree, and a destroyed rule leaves nothing.
 */

#include <rte_errno.h>
#include <rte_flow.h>

#include "fuzz.h"
#include "harness.h"

#define MAX_ITEMS 9
#define MAX_ACTIONS 4

#define ITEM(type, name) {RTE_FLOW_ITEM_TYPE_##type, sizeof(struct rte_flow_item_##name)}

static const struct {
	enum rte_flow_item_type type;
	size_t size;
} items[] = {
	{RTE_FLOW_ITEM_TYPE_VOID, 1},
	ITEM(ETH, eth),
	ITEM(VLAN, vlan),
	ITEM(IPV4, ipv4),
	ITEM(IPV6, ipv6),
	ITEM(TCP, tcp),
	ITEM(UDP, udp),
	ITEM(VXLAN, vxlan),
	ITEM(GRE, gre),
	ITEM(ICMP, icmp),
	ITEM(ICMP6, icmp6),
	ITEM(IPV6_FRAG_EXT, ipv6_frag_ext),
	ITEM(ESP, esp),
	{RTE_FLOW_ITEM_TYPE_GRE_KEY, sizeof(uint32_t)},
	ITEM(NVGRE, nvgre),
	ITEM(VXLAN_GPE, vxlan_gpe),
	ITEM(GENEVE, geneve),
	ITEM(GTP, gtp),
	ITEM(GTPU, gtp),
	ITEM(MPLS, mpls),
	ITEM(SCTP, sctp),
};

#define ACTION(type, name) {RTE_FLOW_ACTION_TYPE_##type, sizeof(struct rte_flow_action_##name)}

static const struct {
	enum rte_flow_action_type type;
	size_t size;
} action_kinds[] = {
	ACTION(QUEUE, queue),
	ACTION(RSS, rss),
	{RTE_FLOW_ACTION_TYPE_DROP, 1},
	ACTION(MARK, mark),
	{RTE_FLOW_ACTION_TYPE_FLAG, 1},
	ACTION(COUNT, count),
	{RTE_FLOW_ACTION_TYPE_VOID, 1},
	ACTION(JUMP, jump),
	{RTE_FLOW_ACTION_TYPE_PASSTHRU, 1},
	{RTE_FLOW_ACTION_TYPE_SEND_TO_KERNEL, 1},
	ACTION(SET_MAC_DST, set_mac),
	ACTION(SET_IPV4_SRC, set_ipv4),
	ACTION(SET_IPV6_DST, set_ipv6),
	ACTION(SET_IPV6_DSCP, set_dscp),
	ACTION(SET_TP_SRC, set_tp),
	{RTE_FLOW_ACTION_TYPE_DEC_TTL, 1},
	ACTION(MODIFY_FIELD, modify_field),
	{RTE_FLOW_ACTION_TYPE_VXLAN_DECAP, 1},
	ACTION(VXLAN_ENCAP, vxlan_encap),
	ACTION(RAW_DECAP, raw_decap),
	ACTION(RAW_ENCAP, raw_encap),
};

/* Each has a NIC port to itself. */
static const char *const bindings[] = {"", "mac=02:02:00:00:00:00",
				       "ip=1.1.1.1,ip=ff00::,udp=1-9,tcp=257", "copy=1"};
static struct port *ports[RTE_DIM(bindings)];
static unsigned int filter_rules;
static FILE *sink;

/* Each part of a rule is a heap block of its exact size, so that ASan sees a read past it. */
static void *blocks[3 * (MAX_ITEMS + 1) * (MAX_ACTIONS + 1)];
static unsigned int block_count;

static void *
new_block(size_t size)
{
	return blocks[block_count++] = calloc(1, size);
}

int
LLVMFuzzerInitialize(int *argc __rte_unused, char ***argv __rte_unused)
{
	harness_init(NULL);
	atexit(ports_close_all);
	sink = fopen("/dev/null", "w");
	for (unsigned int i = 0; i < RTE_DIM(ports); i++)
		ports[i] = port_open(&(struct port_config){
			.nic = i, .rx_queues = 3, .devargs = bindings[i], .filtered = true});
	filter_rules = rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW);
	return 0;
}

static unsigned int
objects_but_rules(void)
{
	return rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT) -
	       rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW);
}

/* Mostly zero, since most fields cannot be matched: a few runs of one byte each. */
static void *
take_sparse(struct input *input, size_t size)
{
	uint8_t *block = new_block(size);

	for (unsigned int runs = take_byte(input) % 4; runs > 0; runs--) {
		size_t at = take_byte(input) % size, length = take_byte(input) % 4 + 1;

		memset(block + at, take_byte(input), RTE_MIN(length, size - at));
	}
	return block;
}

static void
take_pattern(struct input *input, struct rte_flow_item *item)
{
	for (unsigned int count = take_byte(input) % MAX_ITEMS; count > 0; count--, item++) {
		unsigned int kind = take_byte(input) % RTE_DIM(items), parts = take_byte(input);

		item->type = items[kind].type;
		item->spec = parts & 1 ? take_sparse(input, items[kind].size) : NULL;
		item->mask = parts & 2 ? take_sparse(input, items[kind].size) : NULL;
		item->last = parts >= 0xf0 ? take_sparse(input, items[kind].size) : NULL;
	}
}

static struct rte_flow_action_rss *
take_rss(struct input *input)
{
	struct rte_flow_action_rss *rss = new_block(sizeof(*rss));
	uint8_t odd = take_byte(input);
	uint16_t *queues;

	rss->func = odd >> 6 == 3 ? take_byte(input) % RTE_ETH_HASH_FUNCTION_MAX : 0;
	rss->level = odd >> 6 == 2 ? take_byte(input) % 3 : 0;
	rss->key_len = odd & 1 ? take_byte(input) : odd & 2 ? 40 : 0;
	rss->key = odd & 4 ? NULL : new_block(rss->key_len);
	for (unsigned int bits = take_byte(input) % 8; bits > 0; bits--)
		rss->types |= RTE_BIT64(take_byte(input) % 64);
	rss->queue_num = (take_byte(input) + 1) % 8 << (odd & 8 ? 7 : 0);
	rss->queue = queues = new_block(rss->queue_num * sizeof(*queues));
	for (uint32_t i = 0; i < RTE_MIN(rss->queue_num, 8U); i++)
		queues[i] = take_byte(input) % 4;
	return rss;
}

static void
take_modification(struct input *input, struct rte_flow_action_modify_field *modify)
{
	modify->operation = take_byte(input) % 3;
	modify->dst.field = take_byte(input) % 32;
	modify->dst.offset = take_byte(input);
	modify->src.field = take_byte(input) % 32;
	modify->src.offset = take_byte(input);
	modify->width = take_byte(input);
	if (modify->src.field == RTE_FLOW_FIELD_POINTER)
		modify->src.pvalue = take_sparse(input, sizeof(modify->src.value));
}

static void *
take_configuration(struct input *input, enum rte_flow_action_type type, size_t size)
{
	struct rte_flow_action_vxlan_encap *tunnel;
	struct rte_flow_action_raw_encap *encap;
	struct rte_flow_action_raw_decap *decap;
	void *modify;

	switch (type) {
	case RTE_FLOW_ACTION_TYPE_RSS:
		return take_rss(input);
	case RTE_FLOW_ACTION_TYPE_MODIFY_FIELD:
		take_modification(input, modify = new_block(size));
		return modify;
	case RTE_FLOW_ACTION_TYPE_VXLAN_ENCAP:
		tunnel = new_block(size);
		tunnel->definition = new_block(MAX_ITEMS * sizeof(struct rte_flow_item));
		take_pattern(input, tunnel->definition);
		return tunnel;
	case RTE_FLOW_ACTION_TYPE_RAW_DECAP:
		decap = new_block(size);
		decap->size = take_byte(input);
		return decap;
	case RTE_FLOW_ACTION_TYPE_RAW_ENCAP:
		encap = new_block(size);
		encap->size = take_byte(input);
		encap->data = encap->size != 0 ? take_sparse(input, encap->size) : NULL;
		return encap;
	default:
		return take_sparse(input, size);
	}
}

static void
take_actions(struct input *input, struct rte_flow_action *action)
{
	for (unsigned int count = (take_byte(input) + 1) % MAX_ACTIONS; count > 0;
	     count--, action++) {
		uint8_t choice = take_byte(input);
		unsigned int kind = choice % RTE_DIM(action_kinds);

		action->type = action_kinds[kind].type;
		if (choice < 0xf0)
			action->conf =
				take_configuration(input, action->type, action_kinds[kind].size);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};
	uint8_t choice = take_byte(&input);
	uint16_t id = ports[choice % RTE_DIM(ports)]->id;
	struct rte_flow_attr attr = {.group = choice >= 0xe0,
				     .priority = choice / RTE_DIM(ports) % 5,
				     .ingress = choice % 64 < 48,
				     .egress = choice % 64 >= 48};
	struct rte_flow_item pattern[MAX_ITEMS] = {0};
	struct rte_flow_action actions[MAX_ACTIONS] = {0};
	unsigned int objects = objects_but_rules();
	struct rte_flow_error error = {0};
	struct rte_flow *flow;
	int verdict;

	take_pattern(&input, pattern);
	take_actions(&input, actions);
	verdict = rte_flow_validate(id, &attr, pattern, actions, &error);
	REQUIRE(verdict == 0 || (verdict < 0 && error.message != NULL));
	flow = rte_flow_create(id, &attr, pattern, actions, &error);
	REQUIRE(flow != NULL ? verdict == 0 : verdict == -rte_errno);
	REQUIRE(flow == NULL || rte_flow_validate(id, &attr, pattern, actions, &error) == 0);
	/* The rule may keep no pointer into what it was made from. */
	while (block_count > 0)
		free(blocks[--block_count]);
	REQUIRE(flow == NULL || rte_flow_dev_dump(id, flow, sink, &error) == 0);
	REQUIRE(flow == NULL || rte_flow_destroy(id, flow, &error) == 0);
	REQUIRE(objects_but_rules() == objects);
	/* A filter that made way for a copy stays in two halves. */
	REQUIRE(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW) <= 2 * filter_rules);
	return 0;
}
