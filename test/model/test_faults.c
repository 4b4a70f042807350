/* SPDX-License-Identifier: BSD-3-Clause */

/* Fault injection. */

#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <unistd.h>

#include "rig.h"

static void
send_empw(struct sender *sender, unsigned int packets)
{
	struct descriptor descriptor = describe(OPCODE_EMPW, NULL, 0);

	while (packets-- > 0)
		add_pointer(&descriptor, fill_frame(nic.memory, FRAME_SIZE, other_mac, 1),
			    FRAME_SIZE, nic.mr->lkey);
	post(sender, &descriptor);
	ring_and_run(sender);
}

static void
a_send_error_can_strike_inside_an_empw(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	rdmapmd_sim_fail_tx(0, 5, MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR);
	for (unsigned int i = 0; i < 3; i++)
		send_empw(&sender, 4);
	expect_completion(&sender.cq, MLX5_CQE_REQ, 0);
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR, 2);
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 4);
	assert_int_equal(RISE(tx_frames), 5);
	assert_int_equal(RISE(protection_errors), 0);
}

static void
one_frame_is_corrupted(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	rdmapmd_sim_corrupt(0, 1);
	send_empw(&sender, 3);
	for (unsigned int i = 0; i < 3; i++) {
		expect_on_wire(nic.memory, FRAME_SIZE);
		nic.memory[FRAME_SIZE - 1] ^= 0xff;
	}
}

static void
the_nth_command_fails_once_and_has_no_effect(STATE)
{
	rdmapmd_sim_fail_command(1, ENOSPC, false);

	struct ibv_pd *pd = own(RDMAPMD_SIM_PD, ibv_alloc_pd(nic.context));

	assert_int_equal(destroy(pd), ENOSPC);
	rdmapmd_sim_fail_command(0, ENOSPC, true);
	assert_int_equal(destroy(pd), 0);
	assert_refused(ibv_alloc_pd(nic.context), ENOSPC);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_PD), 1);
}

static void
a_stalled_port_holds_its_descriptors_until_it_resumes(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	rdmapmd_sim_set_stalled(0, true);
	send_empw(&sender, 1);
	assert_int_equal(inject_to(other_mac, 1), 0);
	assert_null(cq_next(&sender.cq));
	expect_silence();
	rdmapmd_sim_set_stalled(0, false);
	rdmapmd_sim_settle();
	expect_on_wire(nic.memory, FRAME_SIZE);
	expect_completion(&sender.cq, MLX5_CQE_REQ, 0);
}

static void
a_pulled_cable_stops_frames_and_raises_events(STATE)
{
	struct ibv_port_attr port;

	listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	rdmapmd_sim_set_link(0, false);
	expect_event(nic.context, IBV_EVENT_PORT_ERR);
	assert_int_equal(ibv_query_port(nic.context, 1, &port), 0);
	assert_int_equal(port.state, IBV_PORT_DOWN);
	assert_int_equal(inject_to(other_mac, 1), 0);
	rdmapmd_sim_set_link(0, true);
	expect_event(nic.context, IBV_EVENT_PORT_ACTIVE);
	assert_int_equal(inject_to(other_mac, 1), 1);
}

static void
expect_dead_context(struct sender *sender)
{
	expect_event(nic.context, IBV_EVENT_DEVICE_FATAL);
	assert_refused(ibv_alloc_pd(nic.context), EIO);
	send_empw(sender, 1);
	expect_silence();
	assert_null(cq_next(&sender->cq));
}

static void
expect_port_works_again(void)
{
	struct device fresh = open_device(0);
	struct receiver receiver =
		listen_with(&fresh, (struct receiver_options){0}, (struct rule){.priority = 1});

	assert_int_equal(inject_to(other_mac, 1), 1);
	assert_int_equal(drain(&receiver), 1);
}

static void
a_fatal_error_ends_open_contexts_and_their_rules(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	rdmapmd_sim_fatal(0);
	expect_dead_context(&sender);
	expect_port_works_again();
}

static void
a_removed_device_vanishes_until_it_is_restored(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	rdmapmd_sim_remove(0);
	expect_dead_context(&sender);
	assert_null(open_context(0));
	assert_int_equal(if_nametoindex("sim0"), 0);
	rdmapmd_sim_restore(0);

	struct sockaddr_ll address = {AF_PACKET, htobe16(ETH_P_ALL), (int)if_nametoindex("sim0")};
	int kernel = socket(AF_PACKET, SOCK_RAW, 0);

	assert_int_not_equal(address.sll_ifindex, 0);
	assert_int_equal(bind(kernel, (struct sockaddr *)&address, sizeof(address)), 0);
	inject_to(port_mac, 1);
	assert_int_equal(recv(kernel, NULL, 0, MSG_TRUNC), FRAME_SIZE);
	close(kernel);
	expect_port_works_again();
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_send_error_can_strike_inside_an_empw),
		RIG_TEST(one_frame_is_corrupted),
		RIG_TEST(the_nth_command_fails_once_and_has_no_effect),
		RIG_TEST(a_stalled_port_holds_its_descriptors_until_it_resumes),
		RIG_TEST(a_pulled_cable_stops_frames_and_raises_events),
		RIG_TEST(a_fatal_error_ends_open_contexts_and_their_rules),
		RIG_TEST(a_removed_device_vanishes_until_it_is_restored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
