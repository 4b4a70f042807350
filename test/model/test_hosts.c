/* SPDX-License-Identifier: BSD-3-Clause */

/* The kinds of host, and the ways in which kernels and firmware differ. $GROUP names the tests. */

#include <fnmatch.h>
#include <net/if.h>
#include <stdio.h>
#include <time.h>

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include "rig.h"

#define UPLINK 4
#define FIRST_REPRESENTOR 2
/* The model's own number for that representor, after its two ports. */
#define REPRESENTOR 2
#define MAX_VERBS_PORTS 512

#define AT_REGISTER_C0 236
#define MISC2_CRITERIA 8

static const uint8_t lacp_mac[6] = {0x01, 0x80, 0xc2, 0, 0, 0x02};

/* For each verbs port of device 0, the index of its interface. */
static unsigned int interfaces[MAX_VERBS_PORTS];

static int
on_port(const struct nlmsghdr *header, void *count)
{
	const struct nlattr *attribute;
	uint32_t port = 0;

	mnl_attr_for_each(attribute, header, 0) {
		if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_PORT_INDEX)
			port = mnl_attr_get_u32(attribute) % MAX_VERBS_PORTS;
		else if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_NDEV_INDEX)
			interfaces[port] = mnl_attr_get_u32(attribute);
	}
	++*(int *)count;
	return MNL_CB_OK;
}

/* Returns the number of ports, or -errno. */
static int
list_ports(uint32_t device)
{
	_Alignas(struct nlmsghdr) char buffer[8192];
	struct mnl_socket *netlink = mnl_socket_open(NETLINK_RDMA);
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	int result = MNL_CB_OK;
	int count = 0;

	if (netlink == NULL)
		return -errno;
	memset(interfaces, 0, sizeof(interfaces));
	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_PORT_GET);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	request->nlmsg_seq = 7;
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, device);
	assert_int_equal(mnl_socket_bind(netlink, 0, MNL_SOCKET_AUTOPID), 0);
	assert_true(mnl_socket_sendto(netlink, request, request->nlmsg_len) > 0);
	while (result == MNL_CB_OK)
		result = mnl_cb_run(buffer, mnl_socket_recvfrom(netlink, buffer, sizeof(buffer)), 7,
				    mnl_socket_get_portid(netlink), on_port, &count);
	if (result == MNL_CB_ERROR)
		count = -errno;
	mnl_socket_close(netlink);
	return count;
}

static void
send_frame(struct sender *sender, const uint8_t *frame)
{
	struct descriptor descriptor = describe(MLX5_OPCODE_SEND, frame, FRAME_SIZE);

	post(sender, &descriptor);
	ring_and_run(sender);
}

static unsigned int
inject_at(unsigned int port, const uint8_t *destination)
{
	uint8_t frame[FRAME_SIZE];

	fill_frame(frame, FRAME_SIZE, destination, 0);
	return rdmapmd_sim_inject(port, &(struct rdmapmd_sim_frame){frame, FRAME_SIZE}, 1);
}

static enum ibv_port_state
port_state(uint8_t port)
{
	struct ibv_port_attr attributes;

	assert_int_equal(ibv_query_port(nic.context, port, &attributes), 0);
	return attributes.state;
}

static void
expect_port_event(enum ibv_event_type type, int port)
{
	struct ibv_async_event event;

	assert_true(readable(nic.context->async_fd));
	assert_int_equal(ibv_get_async_event(nic.context, &event), 0);
	ibv_ack_async_event(&event);
	assert_int_equal(event.event_type, type);
	assert_int_equal(event.element.port_num, port);
	assert_false(readable(nic.context->async_fd));
}

static void
switchdev_has_an_empty_port_then_representors_then_the_uplink(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});

	assert_int_equal(list_ports(0), UPLINK);
	assert_int_equal(interfaces[1], 0);
	assert_int_equal(interfaces[2], if_nametoindex("sim0vf0"));
	assert_int_equal(interfaces[3], if_nametoindex("sim0vf1"));
	assert_int_equal(interfaces[UPLINK], if_nametoindex("sim0"));
	assert_int_equal(port_state(1), IBV_PORT_DOWN);
	assert_refused(create_rule(receiver.qp, (struct rule){0}), EINVAL);
	assert_int_equal(
		move_qp(own(RDMAPMD_SIM_QP, create_send_qp(&nic, receiver.cq.verbs)), IBV_QPS_INIT),
		EINVAL);
}

static void
switchdev_keeps_each_vport_apart(STATE)
{
	uint8_t frame[FRAME_SIZE];

	rig_port = UPLINK;

	struct receiver uplink = listen_with(&nic, (struct receiver_options){0}, (struct rule){0});

	assert_int_equal(inject_at(REPRESENTOR, other_mac), 0);
	rig_port = FIRST_REPRESENTOR;

	struct receiver function =
		listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	struct sender sender = make_sender(&nic, 16);

	assert_int_equal(inject_at(REPRESENTOR, other_mac) + inject_to(other_mac, 2), 3);
	assert_int_equal(drain(&function), 1);
	assert_int_equal(drain(&uplink), 2);

	rdmapmd_sim_set_wire(REPRESENTOR, RDMAPMD_SIM_WIRE_CAPTURE);
	send_frame(&sender, fill_frame(frame, FRAME_SIZE, other_mac, 1));
	expect_silence();
	assert_int_equal(rdmapmd_sim_capture(REPRESENTOR, NULL, 0), FRAME_SIZE);
}

/* How many frames of a representor reach a matcher rule that names the uplink's vport. */
static unsigned int
strays_from_another_vport(void)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});
	struct parameters mask = {sizeof(mask.bytes)}, value = mask;
	struct mlx5dv_flow_action_attr fate = {MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = receiver.qp};
	struct mlx5dv_port uplink;

	assert_int_equal(mlx5dv_query_port(nic.context, UPLINK, &uplink), 0);
	memcpy(&mask.bytes[AT_REGISTER_C0], &(uint32_t){htobe32(uplink.reg_c0.mask)}, 4);
	memcpy(&value.bytes[AT_REGISTER_C0], &(uint32_t){htobe32(uplink.reg_c0.value)}, 4);

	struct mlx5dv_flow_matcher_attr attributes = {.match_criteria_enable = MISC2_CRITERIA,
						      .match_mask = (void *)&mask};
	struct mlx5dv_flow_matcher *matcher =
		own(RDMAPMD_SIM_FLOW_MATCHER, mlx5dv_create_flow_matcher(nic.context, &attributes));

	own(RDMAPMD_SIM_FLOW, mlx5dv_create_flow(matcher, (void *)&value, 1, &fate));
	post_buffers(&receiver, 2);
	assert_int_equal(inject_to(other_mac, 1), 1);
	return inject_at(REPRESENTOR, other_mac);
}

static void
switchdev_rules_of_a_matcher_keep_to_the_vport_that_they_name(STATE)
{
	assert_int_equal(strays_from_another_vport(), 0);
}

static void
blind_firmware_overlooks_the_vport_that_a_rule_names(STATE)
{
	assert_int_equal(strays_from_another_vport(), 1);
}

static void
switchdev_rules_cannot_take_tunnels_off(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});
	struct ibv_flow_action *decap =
		own(RDMAPMD_SIM_FLOW_ACTION,
		    mlx5dv_create_flow_action_packet_reformat(
			    nic.context, 0, NULL,
			    MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TUNNEL_TO_L2,
			    MLX5DV_FLOW_TABLE_TYPE_NIC_RX));

	rig_port = UPLINK;
	assert_refused(create_rule(receiver.qp, (struct rule){.action = decap}), EINVAL);
}

static void
switchdev_link_events_name_the_verbs_port(STATE)
{
	rdmapmd_sim_set_link(0, false);
	expect_port_event(IBV_EVENT_PORT_ERR, UPLINK);
	assert_int_equal(port_state(FIRST_REPRESENTOR), IBV_PORT_ACTIVE);
	rdmapmd_sim_set_link(0, true);
	expect_port_event(IBV_EVENT_PORT_ACTIVE, UPLINK);
}

static void
many_vports_put_the_uplink_beyond_what_verbs_can_name(STATE)
{
	assert_int_equal(list_ports(0), UPLINK + 300);
	assert_int_equal(interfaces[UPLINK], 0);
	assert_int_equal(interfaces[UPLINK + 300], if_nametoindex("sim0"));
}

static void
bond_is_one_device_that_hears_both_members(STATE)
{
	assert_string_equal(nic.context->device->name, "mlx5_bond_0");
	assert_null(open_context(1));
	assert_int_equal(list_ports(0), 1);
	assert_int_equal(interfaces[1], if_nametoindex("sim0"));
	listen_with(&nic, (struct receiver_options){0}, (struct rule){.mac = other_mac});
	assert_int_equal(inject_at(0, other_mac) + inject_at(1, other_mac), 2);
}

static void
bond_loses_lacp_frames_to_a_promiscuous_rule_but_not_to_a_default_one(STATE)
{
	listen_with(&nic, (struct receiver_options){0},
		    (struct rule){.type = IBV_FLOW_ATTR_ALL_DEFAULT});
	assert_int_equal(inject_at(1, other_mac), 1);
	assert_int_equal(inject_at(0, lacp_mac), 0);
	assert_int_equal(RISE(rx_to_kernel), 1);
	listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	assert_int_equal(inject_at(0, lacp_mac), 1);
	assert_int_equal(RISE(rx_to_kernel), 1);
}

static void
bond_gives_qps_its_members_in_turn_and_survives_one_link(STATE)
{
	struct sender senders[] = {make_sender(&nic, 16), make_sender(&nic, 16)};
	uint8_t frame[FRAME_SIZE];

	fill_frame(frame, FRAME_SIZE, other_mac, 1);
	rdmapmd_sim_set_wire(1, RDMAPMD_SIM_WIRE_CAPTURE);
	for (unsigned int i = 0; i < 2; i++)
		send_frame(&senders[i], frame);
	assert_int_equal(RISE(tx_frames), 1);
	assert_int_equal(rdmapmd_sim_counters(1).tx_frames, 1);

	rdmapmd_sim_set_link(0, false);
	assert_false(readable(nic.context->async_fd));
	assert_int_equal(port_state(1), IBV_PORT_ACTIVE);
	assert_int_equal(list_ports(0), 1);
	assert_int_equal(interfaces[1], if_nametoindex("sim1"));
	for (unsigned int i = 0; i < 2; i++)
		send_frame(&senders[i], frame);
	assert_int_equal(rdmapmd_sim_counters(1).tx_frames, 3);

	rdmapmd_sim_set_link(1, false);
	expect_port_event(IBV_EVENT_PORT_ERR, 1);
	rdmapmd_sim_set_link(0, true);
	rdmapmd_sim_set_link(1, true);
	expect_port_event(IBV_EVENT_PORT_ACTIVE, 1);
}

static void
dual_port_device_has_both_interfaces_and_no_raw_packet_offloads(STATE)
{
	struct ibv_device_attr_ex attributes;

	assert_null(open_context(1));
	assert_int_equal(list_ports(0), 2);
	assert_int_equal(interfaces[2], if_nametoindex("sim1"));
	assert_int_equal(ibv_query_device_ex(nic.context, NULL, &attributes), 0);
	assert_int_equal(attributes.orig_attr.phys_port_cnt, 2);
	assert_int_equal(attributes.rss_caps.supported_qpts, 0);
}

/* Whether firmware takes a reset that follows an error completion, with no query between. */
static int
reset_after_error(struct sender *sender)
{
	uint8_t frame[FRAME_SIZE];

	rdmapmd_sim_fail_tx(0, 0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	send_frame(sender, fill_frame(frame, FRAME_SIZE, other_mac, 1));
	expect_error(&sender->cq, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, 0);
	return move_qp(sender->qp, IBV_QPS_RESET);
}

/* How many frames return to a QP that asks for its own, if they are for that address. */
static unsigned int
looped_back(const uint8_t *destination, bool from_itself)
{
	struct receiver receiver = listen_with(
		&nic,
		(struct receiver_options){.qp_flags = MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC},
		(struct rule){.mac = destination});
	struct sender sender = make_sender(&nic, 16);
	uint8_t frame[FRAME_SIZE];

	fill_frame(frame, FRAME_SIZE, destination, 1);
	if (from_itself)
		memcpy(frame + 6, destination, 6);
	send_frame(&sender, frame);
	return drain(&receiver);
}

static int
read_raw_clock(uint64_t *ticks)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
	int error = ibv_query_rt_values_ex(nic.context, &values);

	*ticks = values.raw_clock.tv_nsec;
	return error;
}

static uint64_t
wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void
usual_netlink_names_the_interface_and_refuses_an_unknown_device(STATE)
{
	assert_int_equal(list_ports(1), 1);
	assert_int_equal(interfaces[1], if_nametoindex("sim1"));
	assert_int_equal(list_ports(2), -EINVAL);
}

static void
usual_firmware_takes_a_stale_state_and_mirrors_a_frame_for_its_source(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	assert_int_equal(reset_after_error(&sender), 0);
	assert_int_equal(looped_back(other_mac, true), 1);
}

static void
usual_clock_info_turns_a_timestamp_into_the_time_of_day(STATE)
{
	const uint64_t slack = 1000000;
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	struct mlx5dv_clock_info info;
	uint64_t before = wall_clock();
	uint64_t ticks;

	assert_int_equal(inject_to(other_mac, 1), 1);
	assert_int_equal(mlx5dv_get_clock_info(nic.context, &info), 0);

	uint64_t stamp = be64toh(cq_next(&receiver.cq)->timestamp);

	assert_in_range(mlx5dv_ts_to_ns(&info, stamp), before - slack, wall_clock() + slack);
	assert_int_equal(read_raw_clock(&ticks), PAGE > 4096 ? EOPNOTSUPP : 0);
	assert_true(PAGE > 4096 || ticks >= stamp);
}

static void
usual_send_ring_is_bounded_in_blocks(STATE)
{
	struct cq cq = make_cq(&nic, 16, NULL, NULL);
	struct ibv_qp_init_attr wanted = {.send_cq = cq.verbs,
					  .recv_cq = cq.verbs,
					  .cap = {.max_send_wr = 32768, .max_send_sge = 1},
					  .qp_type = IBV_QPT_RAW_PACKET};
	struct ibv_qp_init_attr wider = wanted;

	wider.cap.max_inline_data = 64;
	own(RDMAPMD_SIM_QP, ibv_create_qp(nic.pd, &wanted));
	assert_null(ibv_create_qp(nic.pd, &wider));
}

static void
usual_flush_mode_and_solicited_bit_change_nothing_else(STATE)
{
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	uint8_t frame[FRAME_SIZE];

	assert_true(rdmapmd_sim_set_cache(RDMAPMD_SIM_CACHE_FLUSHED));
	for (unsigned int solicited = 0; solicited < 2; solicited++) {
		rdmapmd_sim_set_solicited(0, solicited);
		assert_int_equal(
			inject_one(fill_frame(frame, FRAME_SIZE, other_mac, solicited), FRAME_SIZE),
			1);
		assert_int_equal(mlx5dv_get_cqe_se(cq_next(&receiver.cq)), solicited);
		assert_memory_equal(nic.memory + (size_t)solicited * BUFFER_SIZE, frame,
				    FRAME_SIZE);
	}
	rdmapmd_sim_set_solicited(0, false);
	rdmapmd_sim_set_cache(RDMAPMD_SIM_CACHE_HOT);
}

static void
quirks_refuse_copying_rules(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});

	assert_refused(
		create_rule(receiver.qp, (struct rule){.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP}),
		EOPNOTSUPP);
}

static void
quirks_take_away_netlink_the_raw_clock_and_devx(STATE)
{
	uint8_t command[16] = {0x01};
	uint64_t ticks;

	assert_int_equal(list_ports(0), -EPROTONOSUPPORT);
	assert_int_equal(read_raw_clock(&ticks), EOPNOTSUPP);
	assert_int_not_equal(mlx5dv_devx_general_cmd(nic.context, command, sizeof(command), command,
						     sizeof(command)),
			     0);
}

static void
quirks_refuse_a_stale_state_until_the_qp_is_queried(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	struct ibv_qp_init_attr initial;
	struct ibv_qp_attr attributes;

	assert_int_equal(reset_after_error(&sender), EINVAL);
	assert_int_equal(ibv_query_qp(sender.qp, &attributes, IBV_QP_STATE, &initial), 0);
	assert_int_equal(attributes.qp_state, IBV_QPS_RTS);
	assert_int_equal(move_qp(sender.qp, IBV_QPS_RESET), 0);
}

static void
quirks_loop_back_only_the_port_s_own_address(STATE)
{
	assert_int_equal(looped_back(other_mac, true), 0);
	assert_int_equal(looped_back(port_mac, false), 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(switchdev_has_an_empty_port_then_representors_then_the_uplink),
		RIG_TEST(switchdev_keeps_each_vport_apart),
		RIG_TEST(switchdev_rules_of_a_matcher_keep_to_the_vport_that_they_name),
		RIG_TEST(blind_firmware_overlooks_the_vport_that_a_rule_names),
		RIG_TEST(switchdev_rules_cannot_take_tunnels_off),
		RIG_TEST(switchdev_link_events_name_the_verbs_port),
		RIG_TEST(many_vports_put_the_uplink_beyond_what_verbs_can_name),
		RIG_TEST(bond_is_one_device_that_hears_both_members),
		RIG_TEST(bond_loses_lacp_frames_to_a_promiscuous_rule_but_not_to_a_default_one),
		RIG_TEST(bond_gives_qps_its_members_in_turn_and_survives_one_link),
		RIG_TEST(dual_port_device_has_both_interfaces_and_no_raw_packet_offloads),
		RIG_TEST(usual_netlink_names_the_interface_and_refuses_an_unknown_device),
		RIG_TEST(usual_firmware_takes_a_stale_state_and_mirrors_a_frame_for_its_source),
		RIG_TEST(usual_clock_info_turns_a_timestamp_into_the_time_of_day),
		RIG_TEST(usual_send_ring_is_bounded_in_blocks),
		RIG_TEST(usual_flush_mode_and_solicited_bit_change_nothing_else),
		RIG_TEST(quirks_refuse_copying_rules),
		RIG_TEST(quirks_take_away_netlink_the_raw_clock_and_devx),
		RIG_TEST(quirks_refuse_a_stale_state_until_the_qp_is_queried),
		RIG_TEST(quirks_loop_back_only_the_port_s_own_address),
	};
	const char *group = getenv("GROUP");
	char filter[32];

	snprintf(filter, sizeof(filter), "%s_*", group != NULL ? group : "usual");
	cmocka_set_test_filter(filter);
	for (size_t i = 0; i < sizeof(tests) / sizeof(tests[0]); i++)
		if (fnmatch(filter, tests[i].name, 0) == 0)
			return cmocka_run_group_tests(tests, NULL, NULL);
	print_error("No test is named %s.\n", filter);
	return EXIT_FAILURE;
}
