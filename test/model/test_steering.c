/* SPDX-License-Identifier: BSD-3-Clause */

/* Rules, RSS, flow counters and local loopback. */

#include <arpa/inet.h>

#include "rig.h"

#define HASH_IPV4 (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define HASH_IPV6 (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define HASH_TCP (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define HASH_UDP (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)
#define HASH_OFFSET 12
#define DONT_TRAP IBV_FLOW_ATTR_FLAGS_DONT_TRAP

/* Microsoft's "Verifying the RSS Hash Calculation". */
static const struct vector {
	const char *source;
	const char *destination;
	uint16_t ports[2];
	uint32_t hashes[2]; /* Of the addresses, and with the ports. */
} vectors[] = {
	{"66.9.149.187", "161.142.100.80", {2794, 1766}, {0x323e8fc2, 0x51ccc178}},
	{"199.92.111.2", "65.69.140.83", {14230, 4739}, {0xd718262a, 0xc626b0ea}},
	{"24.19.198.95", "12.22.207.184", {12898, 38024}, {0xd2d0a5de, 0x5c2b394a}},
	{"38.27.205.30", "209.142.163.6", {48228, 2217}, {0x82989176, 0xafc7327f}},
	{"153.39.163.191", "202.188.127.2", {44251, 1303}, {0x5d1809c5, 0x10e828a2}},
	{"3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1", {2794, 1766}, {0x2cc18cd5, 0x40207d3d}},
	{"3ffe:501:8::260:97ff:fe40:efab", "ff02::1", {14230, 4739}, {0x0f0c461c, 0xdde51bbf}},
	{"3ffe:1900:4545:3:200:f8ff:fe21:67cf",
	 "fe80::200:f8ff:fe21:67cf",
	 {44251, 38024},
	 {0x4b61e985, 0x02d1feef}},
};

static struct receiver
listen_to(struct rule rule)
{
	return listen_with(&nic, (struct receiver_options){0}, rule);
}

static bool
is_ipv6(const struct vector *vector)
{
	return strchr(vector->source, ':') != NULL;
}

static void
inject_tcp(const struct vector *vector)
{
	uint8_t ipv4[74] = {[12] = 0x08, 0x00, 0x45, [17] = 40, [23] = IPPROTO_TCP};
	uint8_t ipv6[74] = {[12] = 0x86, 0xdd, 0x60, [19] = 20, IPPROTO_TCP};
	uint16_t ports[2] = {htobe16(vector->ports[0]), htobe16(vector->ports[1])};
	bool six = is_ipv6(vector);
	uint8_t *addresses = six ? ipv6 + 22 : ipv4 + 26;
	size_t size = six ? 16 : 4;

	inet_pton(six ? AF_INET6 : AF_INET, vector->source, addresses);
	inet_pton(six ? AF_INET6 : AF_INET, vector->destination, addresses + size);
	memcpy(addresses + 2 * size, ports, sizeof(ports));
	inject_one(six ? ipv6 : ipv4, sizeof(ipv4));
}

static void
send_to(const struct device *device, const uint8_t *mac)
{
	struct sender sender = make_sender(device, 16);

	post_buffer(&sender, fill_frame(device->memory + DEVICE_MEMORY / 2, FRAME_SIZE, mac, 1),
		    FRAME_SIZE, device->mr->lkey);
	ring_and_run(&sender);
}

static void
the_hash_agrees_with_microsofts_vectors(STATE)
{
	for (size_t i = 0; i < sizeof(vectors) / sizeof(vectors[0]); i++) {
		for (unsigned int with_ports = 0; with_ports < 2; with_ports++) {
			uint64_t fields = (is_ipv6(&vectors[i]) ? HASH_IPV6 : HASH_IPV4) |
					  (with_ports ? HASH_TCP : 0);
			struct receiver receiver =
				listen_with(&nic, (struct receiver_options){.hash_fields = fields},
					    (struct rule){0});
			uint32_t hash;

			inject_tcp(&vectors[i]);
			memcpy(&hash, (uint8_t *)cq_slot(&receiver.cq, 0) + HASH_OFFSET,
			       sizeof(hash));
			assert_int_equal(be32toh(hash), vectors[i].hashes[with_ports]);
		}
	}
}

static void
the_hashs_low_bits_choose_the_queue(STATE)
{
	struct receiver receivers[4];
	struct ibv_wq *wqs[4];

	for (unsigned int i = 0; i < 4; i++) {
		receivers[i] = make_receiver(&nic, (struct receiver_options){0});
		post_buffers(&receivers[i], 4);
		wqs[i] = receivers[i].wq;
	}

	struct ibv_rwq_ind_table *table =
		own(RDMAPMD_SIM_TABLE,
		    ibv_create_rwq_ind_table(nic.context,
					     &(struct ibv_rwq_ind_table_init_attr){2, wqs}));

	assert_refused(create_hash_qp(&nic, table, 0, 0), EINVAL);
	own(RDMAPMD_SIM_FLOW,
	    create_rule(own(RDMAPMD_SIM_QP, create_hash_qp(&nic, table, HASH_IPV4 | HASH_TCP, 0)),
			(struct rule){0}));
	for (unsigned int i = 0; i < 5; i++) {
		inject_tcp(&vectors[i]);
		assert_int_equal(drain(&receivers[vectors[i].hashes[1] % 4]), 1);
	}
}

static void
a_hash_qp_takes_one_of_each_pair(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});

	assert_refused(create_hash_qp(&nic, receiver.table, HASH_IPV4 | HASH_IPV6, 0), EINVAL);
	assert_refused(create_hash_qp(&nic, receiver.table, HASH_IPV4 | HASH_TCP | HASH_UDP, 0),
		       EINVAL);
	assert_refused(create_hash_qp(&nic, receiver.table, HASH_IPV4 | IBV_RX_HASH_INNER, 0),
		       EOPNOTSUPP);
}

static void
the_lowest_priority_takes_the_frame_and_the_kernel_gets_the_rest(STATE)
{
	struct receiver late = listen_to((struct rule){.mac = other_mac, .priority = 15});
	struct receiver early = listen_to((struct rule){.mac = other_mac, .priority = 14});

	inject_to(other_mac, 2);
	inject_to(port_mac, 3);
	assert_int_equal(drain(&early), 2);
	assert_int_equal(drain(&late), 0);
	assert_int_equal(RISE(rx_to_kernel), 3);
	assert_refused(create_rule(late.qp, (struct rule){.priority = 16}), ENOMEM);
}

static void
equal_rules_merge_unless_their_tag_or_drop_differs(STATE)
{
	struct receiver first = listen_to((struct rule){.tag = 7});
	struct receiver second = listen_to((struct rule){.tag = 7});

	add_rule(&second, (struct rule){.tag = 7});
	assert_refused(create_rule(second.qp, (struct rule){.tag = 8}), EEXIST);
	assert_refused(create_rule(second.qp, (struct rule){.drop = true}), EEXIST);
	assert_int_equal(inject_to(other_mac, 1), 2);
	assert_int_equal(be32toh(cq_slot(&first.cq, 0)->sop_drop_qpn), 7);
	assert_int_equal(drain(&second), 1);
}

static void
a_dont_trap_rule_comes_first_and_lets_the_frame_go_on(STATE)
{
	struct receiver trap = listen_to((struct rule){.mac = other_mac});
	struct receiver tap = listen_to((struct rule){.flags = DONT_TRAP});

	inject_to(other_mac, 1);
	inject_to(port_mac, 1);
	assert_int_equal(drain(&tap), 2);
	assert_int_equal(drain(&trap), 1);
	assert_int_equal(RISE(rx_to_kernel), 1);
}

static void
multicast_rules_come_last_whatever_their_priority(STATE)
{
	struct receiver multicast = listen_to((struct rule){.mac = group_mac});

	inject_to(group_mac, 1);
	listen_to((struct rule){.priority = 15});
	assert_int_equal(inject_to(group_mac, 1), 1);
	assert_int_equal(drain(&multicast), 1);
}

static void
default_rules_get_only_what_the_kernel_left(STATE)
{
	struct receiver multicast = listen_to((struct rule){.type = IBV_FLOW_ATTR_MC_DEFAULT});

	assert_int_equal(inject_to(other_mac, 1), 0);
	assert_int_equal(inject_to(group_mac, 1), 1);
	listen_to((struct rule){.type = IBV_FLOW_ATTR_ALL_DEFAULT});
	assert_int_equal(inject_to(other_mac, 1), 1);
	assert_int_equal(inject_to(port_mac, 1), 0);
	/* Its specifications are ignored, a tag among them. */
	listen_to((struct rule){.type = IBV_FLOW_ATTR_ALL_DEFAULT, .tag = 1});
	assert_refused(create_rule(multicast.qp, (struct rule){.type = IBV_FLOW_ATTR_ALL_DEFAULT,
							       .flags = DONT_TRAP}),
		       EINVAL);
}

static void
a_value_outside_its_mask_is_refused(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});
	struct {
		struct ibv_flow_attr attributes;
		struct ibv_flow_spec_ipv4 ipv4;
	} request = {{.num_of_specs = 1, .port = 1}, {IBV_FLOW_SPEC_IPV4, sizeof(request.ipv4)}};

	inet_pton(AF_INET, vectors[0].source, &request.ipv4.val.src_ip);
	request.ipv4.mask.src_ip = htobe32(0xffff0000);
	assert_refused(ibv_create_flow(receiver.qp, &request.attributes), EINVAL);
	request.ipv4.val.src_ip &= request.ipv4.mask.src_ip;
	own(RDMAPMD_SIM_FLOW, ibv_create_flow(receiver.qp, &request.attributes));
	post_buffers(&receiver, 2);
	inject_tcp(&vectors[0]);
	inject_tcp(&vectors[1]);
	assert_int_equal(drain(&receiver), 1);
}

static void
flow_counters_exist_by_ioctl_only_and_count_drops_too(STATE)
{
	struct ibv_counters *counters =
		ibv_create_counters(nic.context, &(struct ibv_counters_init_attr){0});
	uint64_t values[2];

	if (rdmapmd_sim_used("command.alloc_uar") == 0) {
		assert_null(counters);
		return;
	}
	own(RDMAPMD_SIM_FLOW_COUNTERS, counters);
	ibv_attach_counters_point_flow(
		counters, &(struct ibv_counter_attach_attr){IBV_COUNTER_BYTES, 0}, NULL);
	ibv_attach_counters_point_flow(
		counters, &(struct ibv_counter_attach_attr){IBV_COUNTER_PACKETS, 1}, NULL);
	assert_int_equal(ibv_read_counters(counters, values, 2, 0), EINVAL);
	listen_to((struct rule){.mac = other_mac, .drop = true, .counters = counters});
	assert_int_equal(inject_to(other_mac, 2) + inject_to(port_mac, 1), 0);
	assert_int_equal(ibv_read_counters(counters, values, 2, 0), 0);
	assert_int_equal(values[0], 2 * FRAME_SIZE + 1);
	assert_int_equal(values[1], 2);
	assert_int_equal(RISE(rx_dropped_rule), 2);
	assert_int_equal(destroy(counters), EBUSY);
}

static void
a_context_hears_its_own_frames_only_where_it_asks_to(STATE)
{
	struct receiver deaf = listen_to((struct rule){0});

	send_to(&nic, port_mac);
	assert_int_equal(RISE(tx_frames), 1);

	struct receiver unicast = listen_with(
		&nic,
		(struct receiver_options){.qp_flags = MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC},
		(struct rule){0});

	send_to(&nic, port_mac);
	assert_int_equal(RISE(tx_frames), 1);
	send_to(&nic, group_mac);
	assert_int_equal(drain(&unicast), 1);
	assert_int_equal(drain(&deaf), 0);
}

static void
a_second_context_turns_on_local_loopback(STATE)
{
	struct receiver receiver = listen_to((struct rule){0});
	struct device second = open_device(0);

	send_to(&second, group_mac);
	assert_int_equal(drain(&receiver), 1);
	assert_int_equal(RISE(tx_frames), 1);
	send_to(&second, other_mac);
	assert_int_equal(drain(&receiver), 0);
}

#define AT_DESTINATION 8
#define AT_TAG_BITS 18

static struct mlx5dv_flow_matcher *
make_matcher(struct parameters mask, uint16_t priority)
{
	struct mlx5dv_flow_matcher_attr attributes = {.priority = priority,
						      .match_criteria_enable =
							      mask.bytes[319] != 0 ? 0x10 : 1,
						      .match_mask = (void *)&mask};

	mask.size = sizeof(mask.bytes);
	return own(RDMAPMD_SIM_FLOW_MATCHER, mlx5dv_create_flow_matcher(nic.context, &attributes));
}

static struct ibv_flow *
matcher_rule(struct mlx5dv_flow_matcher *matcher, struct parameters value,
	     enum mlx5dv_flow_action_type fate, struct ibv_qp *qp)
{
	value.size = sizeof(value.bytes);
	struct mlx5dv_flow_action_attr action = {.type = fate, .qp = qp};

	return mlx5dv_create_flow(matcher, (void *)&value, 1, &action);
}

static bool
has_ioctls(void)
{
	return rdmapmd_sim_used("command.alloc_uar") != 0;
}

static void
matcher_rules_exist_by_ioctl_only_and_share_the_tables_of_verbs_rules(STATE)
{
	struct receiver verbs = listen_to((struct rule){.mac = other_mac, .priority = 3});
	struct receiver raw = make_receiver(&nic, (struct receiver_options){0});
	struct parameters mask = {sizeof(mask.bytes)}, value = {0};

	if (!has_ioctls()) {
		assert_null(mlx5dv_create_flow_matcher(
			nic.context,
			&(struct mlx5dv_flow_matcher_attr){.match_mask = (void *)&mask}));
		return;
	}
	post_buffers(&raw, 8);
	memset(&mask.bytes[AT_DESTINATION], 0xff, 6);
	memcpy(&value.bytes[AT_DESTINATION], other_mac, 6);

	struct mlx5dv_flow_matcher *matcher = make_matcher(mask, 3);

	own(RDMAPMD_SIM_FLOW, matcher_rule(matcher, value, MLX5DV_FLOW_ACTION_DEST_IBV_QP, raw.qp));
	assert_refused(matcher_rule(matcher, value, MLX5DV_FLOW_ACTION_DROP, NULL), EEXIST);
	assert_int_equal(inject_to(other_mac, 1), 2);
	assert_int_equal(drain(&verbs), 1);
	assert_int_equal(destroy(matcher), EBUSY);

	/* Frames without a tag skip both. */
	own(RDMAPMD_SIM_FLOW,
	    matcher_rule(make_matcher((struct parameters){.bytes[AT_TAG_BITS] = 0xc0}, 2),
			 (struct parameters){0}, MLX5DV_FLOW_ACTION_DEFAULT_MISS, NULL));
	assert_int_equal(inject_to(other_mac, 1), 0);
	assert_int_equal(RISE(rx_to_kernel), 1);
	assert_refused(matcher_rule(make_matcher((struct parameters){.bytes[319] = 1}, 2),
				    (struct parameters){0}, MLX5DV_FLOW_ACTION_DROP, NULL),
		       EINVAL);
}

/* Fills priority 1 with rules for IPv4 sources under one mask. Returns how many fit. */
static unsigned int
fill_table(struct ibv_qp *qp, uint32_t mask, struct ibv_flow **flows, unsigned int most)
{
	struct {
		struct ibv_flow_attr attributes;
		struct ibv_flow_spec_ipv4 ipv4;
	} request = {{.num_of_specs = 1, .port = 1, .priority = 1},
		     {IBV_FLOW_SPEC_IPV4, sizeof(request.ipv4), .mask.src_ip = mask}};

	for (unsigned int count = 0; count < most; count++) {
		request.ipv4.val.src_ip = count;
		flows[count] = ibv_create_flow(qp, &request.attributes);
		if (flows[count] == NULL) {
			assert_int_equal(errno, ENOSPC);
			return count;
		}
	}
	return most;
}

static void
a_priority_holds_65536_rules_and_a_seventh_mask_9364(STATE)
{
	static struct ibv_flow *flows[70000];
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});
	unsigned int count = fill_table(receiver.qp, UINT32_MAX, flows, 70000);

	assert_int_equal(count, 65536);
	while (count > 0)
		ibv_destroy_flow(flows[--count]);
	for (; count < 6; count++)
		fill_table(receiver.qp, count + 1, &flows[count], 1);
	count += fill_table(receiver.qp, UINT32_MAX, &flows[count], 20000);
	assert_int_equal(count, 6 + 9364);
	while (count > 0)
		ibv_destroy_flow(flows[--count]);
}

/* A rule under a mask of its own, which matches other_mac only if it has a tag. */
static struct ibv_flow *
add_masked(const struct receiver *receiver, uint8_t mask, uint32_t tag)
{
	struct {
		struct ibv_flow_attr attributes;
		struct ibv_flow_spec_eth eth;
		struct ibv_flow_spec_action_tag tag;
	} request = {{.num_of_specs = 2, .port = 1},
		     {IBV_FLOW_SPEC_ETH, sizeof(request.eth), .mask.dst_mac[5] = mask,
		      .val.dst_mac[5] = mask & (tag != 0 ? other_mac[5] : ~other_mac[5])},
		     {IBV_FLOW_SPEC_ACTION_TAG, sizeof(request.tag), tag}};

	return own(RDMAPMD_SIM_FLOW, ibv_create_flow(receiver->qp, &request.attributes));
}

static void
beyond_six_masks_a_new_rule_takes_the_first_hole(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});

	post_buffers(&receiver, 4);
	for (uint8_t mask = 1; mask <= 6; mask++)
		add_masked(&receiver, mask, 0);

	struct ibv_flow *first = add_masked(&receiver, 7, 7);

	add_masked(&receiver, 8, 8);
	assert_int_equal(destroy(first), 0);
	add_masked(&receiver, 9, 9);
	add_masked(&receiver, 10, 10);
	assert_int_equal(inject_to(other_mac, 1), 1);
	assert_int_equal(be32toh(cq_next(&receiver.cq)->sop_drop_qpn), 9);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_hash_agrees_with_microsofts_vectors),
		RIG_TEST(the_hashs_low_bits_choose_the_queue),
		RIG_TEST(a_hash_qp_takes_one_of_each_pair),
		RIG_TEST(the_lowest_priority_takes_the_frame_and_the_kernel_gets_the_rest),
		RIG_TEST(equal_rules_merge_unless_their_tag_or_drop_differs),
		RIG_TEST(a_dont_trap_rule_comes_first_and_lets_the_frame_go_on),
		RIG_TEST(multicast_rules_come_last_whatever_their_priority),
		RIG_TEST(default_rules_get_only_what_the_kernel_left),
		RIG_TEST(a_value_outside_its_mask_is_refused),
		RIG_TEST(flow_counters_exist_by_ioctl_only_and_count_drops_too),
		RIG_TEST(a_context_hears_its_own_frames_only_where_it_asks_to),
		RIG_TEST(a_second_context_turns_on_local_loopback),
		RIG_TEST(matcher_rules_exist_by_ioctl_only_and_share_the_tables_of_verbs_rules),
		RIG_TEST(beyond_six_masks_a_new_rule_takes_the_first_hole),
		RIG_TEST(a_priority_holds_65536_rules_and_a_seventh_mask_9364),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
