/* SPDX-License-Identifier: BSD-3-Clause */

/* The template and asynchronous rte_flow API. */

#include "allocations.h"
#include "rule.h"

#define QUEUE_SIZE 4
#define LIST(...) ((struct rte_flow_action[8]){__VA_ARGS__})
#define ITEMS(...) ((struct rte_flow_item[8]){__VA_ARGS__})
#define ITEM(name, ...) ((struct rte_flow_item){.type = RTE_FLOW_ITEM_TYPE_##name, __VA_ARGS__})
#define UDP_PORTS(from, to) \
	(&(struct rte_flow_item_udp){.hdr = {rte_cpu_to_be_16(from), rte_cpu_to_be_16(to)}})
#define UDP_ITEMS(...) ITEMS(ITEM(ETH), ITEM(IPV4), ITEM(UDP, __VA_ARGS__))
#define BY_PORT UDP_ITEMS(.mask = UDP_PORTS(0, UINT16_MAX))
#define PORT_IS(number) UDP_ITEMS(.spec = UDP_PORTS(0, number))

#define assert_refused(failed, code, words)                    \
	do {                                                   \
		assert_true(failed);                           \
		assert_int_equal(rte_errno, code);             \
		assert_non_null(strstr(error.message, words)); \
	} while (0)

static const struct rte_flow_op_attr postpone = {.postpone = 1};
static struct rte_flow_error error;

/* A table, and its only two templates. */
struct table {
	struct port *port;
	struct rte_flow_pattern_template *pattern;
	struct rte_flow_actions_template *actions;
	struct rte_flow_template_table *handle;
};

static int
configure(const struct port *port, struct rte_flow_port_attr attr, uint32_t size)
{
	const struct rte_flow_queue_attr *queues[] = {&(struct rte_flow_queue_attr){size}};

	return rte_flow_configure(port->id, &attr, 1, queues, &error);
}

static struct port *
configured_port(void)
{
	struct port *port = port_probe(&(struct port_config){.rx_queues = 4});

	port_configure(port);
	return port;
}

static struct port *
open_port(void)
{
	struct port *port = configured_port();

	assert_ok(configure(port, (struct rte_flow_port_attr){0}, QUEUE_SIZE));
	port_start(port);
	return port;
}

static struct table
table_try(struct port *port, struct rte_flow_attr attr, bool relaxed,
	  const struct rte_flow_item *items, const struct rte_flow_action *actions,
	  const struct rte_flow_action *masks)
{
	struct rte_flow_pattern_template_attr matching = {
		.relaxed_matching = relaxed, .ingress = attr.ingress, .egress = attr.egress};
	struct table table = {port};

	table.pattern = rte_flow_pattern_template_create(port->id, &matching, items, &error);
	if (table.pattern != NULL)
		table.actions = rte_flow_actions_template_create(
			port->id,
			&(struct rte_flow_actions_template_attr){attr.ingress, attr.egress},
			actions, masks, &error);
	if (table.actions != NULL)
		table.handle = rte_flow_template_table_create(
			port->id, &(struct rte_flow_template_table_attr){attr, 1}, &table.pattern,
			1, &table.actions, 1, &error);
	return table;
}

#define INGRESS ((struct rte_flow_attr){.ingress = 1})

static struct table
table_by_port(struct port *port, const struct rte_flow_action *actions,
	      const struct rte_flow_action *masks)
{
	struct table table = table_try(port, INGRESS, false, BY_PORT, actions, masks);

	assert_non_null(table.handle);
	return table;
}

static struct table
table_to_any_queue(struct port *port)
{
	return table_by_port(port, LIST(ACTION(QUEUE, NULL)), LIST(ACTION(QUEUE, NULL)));
}

static struct rte_flow *
enqueue(const struct table *table, const struct rte_flow_item *items,
	const struct rte_flow_action *actions, uintptr_t tag)
{
	return rte_flow_async_create(table->port->id, 0, &postpone, table->handle, items, 0,
				     actions, 0, (void *)tag, &error);
}

/* The queue holds the results of the calls from @first to @last, and no more. */
static void
assert_results(const struct port *port, uintptr_t first, uintptr_t last)
{
	struct rte_flow_op_result result;

	assert_ok(rte_flow_push(port->id, 0, &error));
	for (uintptr_t tag = first; tag <= last; tag++) {
		assert_int_equal(rte_flow_pull(port->id, 0, &result, 1, &error), 1);
		assert_int_equal(result.status, RTE_FLOW_OP_SUCCESS);
		assert_ptr_equal(result.user_data, tag);
	}
	assert_int_equal(rte_flow_pull(port->id, 0, &result, 1, &error), 0);
}

static void
the_template_gives_the_masks_and_the_rule_the_values(void **state __rte_unused)
{
	struct rte_flow_item_udp *mask = UDP_PORTS(0, 0xfff0);
	struct port *port = open_port();
	struct table table = table_try(port, INGRESS, false, UDP_ITEMS(.mask = mask),
				       LIST(QUEUE(1)), LIST(QUEUE(0)));

	memset(mask, 0, sizeof(*mask));
	assert_non_null(enqueue(&table,
				UDP_ITEMS(.spec = UDP_PORTS(5, 0x123), .last = UDP_PORTS(5, 0x223),
					  .mask = UDP_PORTS(UINT16_MAX, UINT16_MAX)),
				LIST(QUEUE(2)), 0));
	assert_on_queue(port, FOR_PORT(0x120), 2);
	assert_on_queue(port, FOR_PORT(0x12f), 2);
	assert_on_queue(port, FOR_PORT(0x130), 0);
}

static void
a_template_with_a_last_takes_ranges(void **state __rte_unused)
{
	struct rte_flow_item_udp *mask = UDP_PORTS(0, UINT16_MAX);
	struct port *port = open_port();
	struct table table = table_try(port, INGRESS, false, UDP_ITEMS(.mask = mask, .last = mask),
				       LIST(QUEUE(1)), LIST(QUEUE(1)));

	assert_non_null(enqueue(
		&table, UDP_ITEMS(.spec = UDP_PORTS(0, 10), .last = UDP_PORTS(0, 12)), NULL, 0));
	for (uint16_t number = 9; number <= 13; number++)
		assert_on_queue(port, FOR_PORT(number), number >= 10 && number <= 12);
}

static void
relaxed_matching_skips_the_items_after_the_last_mask(void **state)
{
	struct rte_flow_item_ipv4 no_field = {0};
	struct port *port = open_port();
	struct table table = table_try(port, INGRESS, *state != NULL,
				       ITEMS(ITEM(ETH), ITEM(IPV4, .mask = &no_field), ITEM(UDP)),
				       LIST(QUEUE(1)), LIST(QUEUE(1)));

	assert_non_null(enqueue(&table, ITEMS(ITEM(ETH), ITEM(IPV4), ITEM(UDP)), NULL, 0));
	assert_on_queue(port, FOR_PORT(7), 1);
	assert_on_queue(port, SHAPE(.outer.protocol = IPPROTO_TCP), *state != NULL);
	assert_on_queue(port, SHAPE(.outer.ipv6 = true), 0);
}

static void
a_masked_action_has_the_templates_value_and_another_the_rules(void **state __rte_unused)
{
	struct port *port = open_port();
	struct table fixed_mark =
		table_by_port(port, LIST(MARK(5), QUEUE(1)), LIST(MARK(1 << 20), QUEUE(0)));
	struct table fixed_queue =
		table_by_port(port, LIST(MARK(5), QUEUE(1)), LIST(ACTION(MARK, NULL), QUEUE(256)));
	struct arrival arrival;

	assert_non_null(enqueue(&fixed_mark, PORT_IS(7), LIST(MARK(6), QUEUE(2)), 0));
	assert_non_null(enqueue(&fixed_queue, PORT_IS(8), LIST(MARK(6), QUEUE(2)), 0));
	arrival = assert_received(port, FOR_PORT(7));
	assert_int_equal(arrival.mark, 5);
	assert_int_equal(arrival.queue, 2);
	arrival = assert_received(port, FOR_PORT(8));
	assert_int_equal(arrival.mark, 6);
	assert_int_equal(arrival.queue, 1);
}

static void
any_mask_makes_rss_the_templates_which_keeps_its_own_queues(void **state __rte_unused)
{
	uint16_t queue = 3;
	struct port *port = open_port();
	struct table table =
		table_by_port(port, LIST(RSS(.queue = &queue, .queue_num = 1)), LIST(RSS(0)));

	queue = 2;
	assert_non_null(enqueue(&table, PORT_IS(7), LIST(RSS(OVER(1))), 0));
	assert_on_queue(port, FOR_PORT(7), 3);
}

static void
a_rule_can_give_the_group_to_jump_to(void **state __rte_unused)
{
	struct port *port = open_port();
	struct table jumps = table_by_port(port, LIST(JUMP(0)), LIST(JUMP(0)));
	struct table behind = table_try(port, (struct rte_flow_attr){.group = 3, .ingress = 1},
					false, ITEMS(ITEM(ETH)), LIST(QUEUE(2)), LIST(QUEUE(1)));

	assert_non_null(enqueue(&behind, NULL, NULL, 0));
	assert_non_null(enqueue(&jumps, PORT_IS(7), LIST(JUMP(3)), 0));
	assert_on_queue(port, FOR_PORT(7), 2);
	assert_on_queue(port, FOR_PORT(8), 0);
}

enum source {
	TEMPLATE_VALUE,
	TEMPLATE_POINTER,
	RULE_VALUE,
	RULE_POINTER
};

static void
a_rewrite_takes_only_its_value_from_the_rule(void **state)
{
	enum source source = (uintptr_t)*state;
	bool by_rule = source >= RULE_VALUE;
	uint8_t ttls[2] = {5, 6};
	struct rte_flow_action_modify_field mask = {.src.value = {!by_rule}},
					    given = {.src.value = {6}};
	struct rte_flow_action_modify_field set = {
		.operation = RTE_FLOW_MODIFY_SET,
		.dst.field = RTE_FLOW_FIELD_IPV4_TTL,
		.src = {.field = RTE_FLOW_FIELD_VALUE, .value = {5}},
		.width = 8};
	struct port *port = open_port();
	const struct frame *frame;
	struct table table;
	uint32_t digest;

	if (source == TEMPLATE_POINTER || source == RULE_POINTER) {
		set.src.field = RTE_FLOW_FIELD_POINTER;
		set.src.pvalue = &ttls[0];
		given.src.pvalue = &ttls[1];
	}
	table = table_by_port(port, LIST(ACTION(MODIFY_FIELD, &set), QUEUE(1)),
			      LIST(ACTION(MODIFY_FIELD, &mask), QUEUE(1)));
	ttls[0] = set.src.value[0] = 99;
	assert_non_null(enqueue(&table, PORT_IS(7), LIST(ACTION(MODIFY_FIELD, &given)), 0));
	frame = craft(SHAPE(.outer = {.destination_port = 7, .ttl = by_rule ? 6 : 5}));
	digest = digest_of(frame->bytes, frame->length);
	assert_int_equal(assert_received(port, FOR_PORT(7)).digest, digest);
}

static void
encapsulation_takes_its_headers_from_the_template_or_the_rule(void **state)
{
	bool by_rule = *state != NULL;
	uint8_t kept[50], given[50], expected[50], wire[50 + 60];
	struct rte_flow_action_raw_encap encap = {.data = kept, .size = sizeof(kept)};
	struct rte_flow_action_raw_encap mask = {.data = by_rule ? NULL : kept};
	struct port *port = open_port();
	struct table table;

	memcpy(kept, craft(SHAPE(.tunnel = VXLAN))->bytes, sizeof(kept));
	memcpy(given, kept, sizeof(given));
	given[RTE_ETHER_ADDR_LEN - 1] ^= 1;
	memcpy(expected, by_rule ? given : kept, sizeof(expected));
	table = table_try(port, (struct rte_flow_attr){.egress = 1}, false, BY_PORT,
			  LIST(ACTION(RAW_ENCAP, &encap)), LIST(ACTION(RAW_ENCAP, &mask)));
	memset(kept, 0, sizeof(kept));
	encap = (struct rte_flow_action_raw_encap){.data = given};
	assert_non_null(enqueue(&table, PORT_IS(7), LIST(ACTION(RAW_ENCAP, &encap)), 0));
	port_send(port, 0, mbuf_to_send(port->pool, FOR_PORT(7), 0, 0));
	assert_int_equal(rdmapmd_sim_capture(port->nic, wire, sizeof(wire)), sizeof(wire));
	assert_memory_equal(wire, expected, RTE_ETHER_HDR_LEN);
}

static void
results_come_in_order_and_a_full_queue_takes_no_call(void **state __rte_unused)
{
	struct port *port = open_port();
	struct table table = table_to_any_queue(port);
	struct rte_flow *first = enqueue(&table, PORT_IS(1), LIST(QUEUE(1)), 1);

	assert_results(port, 1, 1);
	for (uintptr_t tag = 2; tag < 2 + QUEUE_SIZE; tag++)
		assert_non_null(enqueue(&table, PORT_IS(tag), LIST(QUEUE(1)), tag));
	assert_refused(enqueue(&table, PORT_IS(99), LIST(QUEUE(1)), 0) == NULL, EAGAIN, "pull");
	assert_refused(rte_flow_async_destroy(port->id, 0, &postpone, first, NULL, &error) != 0,
		       EAGAIN, "pull");
	assert_on_queue(port, FOR_PORT(99), 0);
	assert_on_queue(port, FOR_PORT(1), 1);
	assert_results(port, 2, 1 + QUEUE_SIZE);
	assert_ok(rte_flow_async_destroy(port->id, 0, &postpone, first, (void *)9, &error));
	assert_results(port, 9, 9);
	assert_on_queue(port, FOR_PORT(1), 0);
}

static void
one_queue_more_than_was_configured_works_and_needs_no_push(void **state __rte_unused)
{
	struct port *port = open_port();
	struct table table = table_to_any_queue(port);

	assert_non_null(rte_flow_async_create(port->id, 1, &postpone, table.handle, PORT_IS(7), 0,
					      LIST(QUEUE(2)), 0, NULL, &error));
	assert_on_queue(port, FOR_PORT(7), 2);
	assert_refused(rte_flow_push(port->id, 2, &error) != 0, EINVAL, "no such flow queue");
}

enum ending {
	QUEUED,
	DESTROY,
	FLUSH,
	STOP
};

static void
a_table_and_its_templates_are_busy_until_their_rules_are_gone(void **state)
{
	struct port *port = open_port();
	struct table table = table_to_any_queue(port);
	struct rte_flow *flow = enqueue(&table, PORT_IS(7), LIST(QUEUE(1)), 0);
	enum ending ending = (uintptr_t)*state;

	assert_refused(rte_flow_template_table_destroy(port->id, table.handle, &error) != 0, EBUSY,
		       "has rules");
	if (ending == QUEUED)
		assert_ok(rte_flow_async_destroy(port->id, 0, &postpone, flow, NULL, &error));
	else if (ending == DESTROY)
		assert_ok(rte_flow_destroy(port->id, flow, &error));
	else if (ending == FLUSH)
		assert_ok(rte_flow_flush(port->id, &error));
	else
		port_stop(port);
	assert_refused(rte_flow_pattern_template_destroy(port->id, table.pattern, &error) != 0,
		       EBUSY, "a table uses");
	assert_refused(rte_flow_actions_template_destroy(port->id, table.actions, &error) != 0,
		       EBUSY, "a table uses");
	assert_ok(rte_flow_template_table_destroy(port->id, table.handle, &error));
	assert_ok(rte_flow_pattern_template_destroy(port->id, table.pattern, &error));
	assert_ok(rte_flow_actions_template_destroy(port->id, table.actions, &error));
	assert_refused(rte_flow_template_table_destroy(port->id, table.handle, &error) != 0, ENOENT,
		       "no such");
}

static void
a_table_outlasts_a_stop_and_new_queues(void **state __rte_unused)
{
	struct port *port = open_port();
	struct table table = table_to_any_queue(port);

	port_stop(port);
	assert_ok(configure(port, (struct rte_flow_port_attr){0}, 0));
	port_start(port);
	assert_non_null(enqueue(&table, PORT_IS(7), LIST(QUEUE(3)), 1));
	assert_results(port, 1, 1);
	assert_on_queue(port, FOR_PORT(7), 3);
}

static void
the_advertised_limits_are_those_that_hold(void **state __rte_unused)
{
	struct port *port = configured_port();
	struct rte_flow_queue_info queue;
	struct rte_flow_port_info info;

	assert_ok(rte_flow_info_get(port->id, &info, &queue, &error));
	assert_ok(configure(port,
			    (struct rte_flow_port_attr){.nb_counters = info.max_nb_counters,
							.flags = info.supported_flags},
			    queue.max_size));
	assert_refused(configure(port, (struct rte_flow_port_attr){0}, queue.max_size + 1) != 0,
		       EINVAL, "entries");
	assert_refused(configure(port,
				 (struct rte_flow_port_attr){.nb_meters = info.max_nb_meters + 1},
				 1) != 0,
		       ENOTSUP, "meters");
}

static void
a_bad_template_is_refused(void **state __rte_unused)
{
	struct rte_flow_item voids[66] = {[0 ... 64] = ITEM(VOID)};
	struct rte_flow_action *drop = LIST(DROP);
	struct port *port = open_port();

#define assert_no_table(attr, items, actions, masks, code, words)                                \
	assert_refused(table_try(port, attr, false, items, actions, masks).handle == NULL, code, \
		       words)
	assert_no_table(INGRESS, ITEMS(ITEM(RAW)), drop, drop, ENOTSUP, "cannot match");
	assert_no_table(INGRESS, voids, drop, drop, E2BIG, "64 items");
	assert_no_table(INGRESS, BY_PORT, drop, LIST(FLAG), EINVAL, "same order");
	assert_no_table(INGRESS, BY_PORT, LIST(RSS(.queue_num = 1)), LIST(RSS(0)), EINVAL,
			"queues");
	assert_no_table((struct rte_flow_attr){.transfer = 1}, BY_PORT, drop, drop, ENOTSUP,
			"transfer");
}

static void
a_bad_rule_is_refused_at_once_and_leaves_no_result(void **state __rte_unused)
{
	struct port *port = open_port();
	struct table table = table_to_any_queue(port), stale = table;
	struct rte_flow_action *to_queue = LIST(QUEUE(1));

	stale.handle = (void *)table.pattern;
	assert_refused(enqueue(&stale, PORT_IS(7), to_queue, 0) == NULL, EINVAL, "no such table");
	assert_refused(enqueue(&table, UDP_ITEMS(), to_queue, 0) == NULL, EINVAL, "a spec");
	assert_refused(enqueue(&table, ITEMS(ITEM(ETH)), to_queue, 0) == NULL, EINVAL, "in order");
	assert_refused(enqueue(&table, PORT_IS(7), LIST(QUEUE(4)), 0) == NULL, EINVAL, "Rx queue");
	assert_null(enqueue(&table, PORT_IS(7), LIST(MARK(1)), 0));
	for (int bad = 0; bad < 2; bad++)
		assert_refused(rte_flow_async_create(port->id, 0, &postpone, table.handle,
						     PORT_IS(7), bad, to_queue, !bad, NULL,
						     &error) == NULL,
			       EINVAL, "no such template");
	assert_results(port, 1, 0);
	assert_ok(rte_flow_template_table_destroy(port->id, table.handle, &error));
}

static void
a_failed_allocation_leaves_no_rule(void **state __rte_unused)
{
	struct port *port = open_port();

	log_echo(false);
	for (uint64_t after = 0, struck = true; struck; after++) {
		struct rte_flow *flow = NULL;
		struct table table;

		allocations_fail(after);
		table = table_try(port, INGRESS, false, BY_PORT, LIST(QUEUE(1)), LIST(QUEUE(1)));
		if (table.handle != NULL)
			flow = enqueue(&table, PORT_IS(7), NULL, 1);
		struck = !allocations_disarm();
		assert_true(flow != NULL || struck);
		assert_on_queue(port, FOR_PORT(7), flow != NULL);
		assert_results(port, 1, flow != NULL);
		assert_ok(rte_flow_flush(port->id, &error));
		if (table.handle != NULL)
			assert_ok(rte_flow_template_table_destroy(port->id, table.handle, &error));
	}
}

HARNESS_MAIN(
	TEST(the_template_gives_the_masks_and_the_rule_the_values),
	TEST(a_template_with_a_last_takes_ranges),
	TEST_WITH(relaxed_matching_skips_the_items_after_the_last_mask, "strict", false),
	TEST_WITH(relaxed_matching_skips_the_items_after_the_last_mask, "relaxed", true),
	TEST(a_masked_action_has_the_templates_value_and_another_the_rules),
	TEST(any_mask_makes_rss_the_templates_which_keeps_its_own_queues),
	TEST(a_rule_can_give_the_group_to_jump_to),
	TEST_WITH(a_rewrite_takes_only_its_value_from_the_rule, "template value", TEMPLATE_VALUE),
	TEST_WITH(a_rewrite_takes_only_its_value_from_the_rule, "template pointer",
		  TEMPLATE_POINTER),
	TEST_WITH(a_rewrite_takes_only_its_value_from_the_rule, "rule value", RULE_VALUE),
	TEST_WITH(a_rewrite_takes_only_its_value_from_the_rule, "rule pointer", RULE_POINTER),
	TEST_WITH(encapsulation_takes_its_headers_from_the_template_or_the_rule, "template", false),
	TEST_WITH(encapsulation_takes_its_headers_from_the_template_or_the_rule, "rule", true),
	TEST(results_come_in_order_and_a_full_queue_takes_no_call),
	TEST(one_queue_more_than_was_configured_works_and_needs_no_push),
	TEST_WITH(a_table_and_its_templates_are_busy_until_their_rules_are_gone, "queued", QUEUED),
	TEST_WITH(a_table_and_its_templates_are_busy_until_their_rules_are_gone, "destroy",
		  DESTROY),
	TEST_WITH(a_table_and_its_templates_are_busy_until_their_rules_are_gone, "flush", FLUSH),
	TEST_WITH(a_table_and_its_templates_are_busy_until_their_rules_are_gone, "stop", STOP),
	TEST(a_table_outlasts_a_stop_and_new_queues),
	TEST(the_advertised_limits_are_those_that_hold), TEST(a_bad_template_is_refused),
	TEST(a_bad_rule_is_refused_at_once_and_leaves_no_result),
	TEST(a_failed_allocation_leaves_no_rule))
