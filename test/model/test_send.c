/* SPDX-License-Identifier: BSD-3-Clause */

/* Doorbells, send descriptors, and the send queue's states. */

#include "rig.h"

#define INNER_CHECKSUMS (3 << 4)
#define PARSER_BOTH_UDP (1 << 5 | 1 << 1)

static void
post_frame(struct sender *sender, unsigned int number)
{
	uint8_t *buffer = nic.memory + (size_t)number * BUFFER_SIZE;

	post_buffer(sender, fill_frame(buffer, FRAME_SIZE, other_mac, number), FRAME_SIZE,
		    nic.mr->lkey);
}

static void
expect_rejected(struct descriptor descriptor)
{
	struct sender sender = make_sender(&nic, 16);

	post(&sender, &descriptor);
	ring_and_run(&sender);
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, 0);
	assert_int_equal(rdmapmd_sim_take_violations("bad-descriptor"), 1);
	expect_silence();
}

static struct descriptor
with_frame(struct descriptor descriptor)
{
	add_pointer(&descriptor, nic.memory, FRAME_SIZE, nic.mr->lkey);
	return descriptor;
}

static void
the_record_alone_sends_nothing(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	post_frame(&sender, 0);
	write_record(&sender);
	rdmapmd_sim_settle();
	expect_silence();
	ring_and_run(&sender);
	expect_on_wire(nic.memory, FRAME_SIZE);
	expect_completion(&sender.cq, MLX5_CQE_REQ, 0);
	assert_int_equal(RISE(doorbells), 1);
	assert_int_equal(RISE(tx_descriptor_bytes), 64);
	assert_int_equal(RISE(tx_completion_bytes), 64);
}

static void
a_doorbell_must_follow_its_record_and_name_its_qp(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	post_frame(&sender, 0);
	write_doorbell(&sender);
	rdmapmd_sim_settle();
	expect_silence();
	assert_int_equal(rdmapmd_sim_take_violations("bad-doorbell"), 1);
	sender.doorbell = htobe64(sender.doorbell);
	ring_and_run(&sender);
	assert_int_equal(rdmapmd_sim_take_violations("bad-doorbell"), 1);
}

static void
qps_that_share_a_register_all_send(STATE)
{
	struct sender senders[40];
	size_t count = sizeof(senders) / sizeof(senders[0]);

	for (size_t i = 0; i < count; i++)
		senders[i] = make_sender(&nic, 16);
	for (size_t i = 0; i < count; i++) {
		post_frame(&senders[i], i);
		write_record(&senders[i]);
		write_doorbell(&senders[i]);
	}
	rdmapmd_sim_settle();
	assert_true(RISE(doorbells) < count);
	assert_int_equal(RISE(tx_frames), count);
}

static void
a_record_beyond_the_ring_is_a_violation(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	for (unsigned int i = 0; i <= sender.ring.sq.wqe_cnt; i++)
		post_frame(&sender, 0);
	ring_and_run(&sender);
	assert_int_equal(rdmapmd_sim_take_violations("ring-overrun"), 1);
}

static void
descriptors_wrap_around_the_ring_and_counters_past_16_bits(STATE)
{
	struct sender sender = make_sender(&nic, 4);
	uint8_t frame[140];

	/* Three blocks each, so that every position in the ring comes up. */
	for (unsigned int i = 0; i < 70000; i++) {
		struct descriptor descriptor =
			describe(MLX5_OPCODE_SEND, fill_frame(frame, sizeof(frame), other_mac, i),
				 sizeof(frame));
		uint16_t index = sender.index;

		post(&sender, &descriptor);
		sender.ring.dbrec[MLX5_SND_DBR] = htobe32(0xabcd0000 | sender.index);
		write_doorbell(&sender);
		rdmapmd_sim_step();
		expect_on_wire(frame, sizeof(frame));
		expect_completion(&sender.cq, MLX5_CQE_REQ, index);
		/* As net_mlx5 does. */
		sender.cq.ring.dbrec[0] = htobe32((uint16_t)sender.cq.index);
	}
	assert_int_equal(RISE(cq_overruns), 0);
}

static void
a_send_gathers_its_header_and_segments_and_is_padded(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	uint8_t *frame = fill_frame(nic.memory, 50, other_mac, 1);
	struct descriptor descriptor = describe(MLX5_OPCODE_SEND, frame, 18);

	add_pointer(&descriptor, frame + 18, 20, nic.mr->lkey);
	add_inline(&descriptor, frame + 38, 5);
	add_pointer(&descriptor, frame + 43, 7, nic.mr->lkey);
	post(&sender, &descriptor);
	ring_and_run(&sender);
	expect_on_wire(frame, FRAME_SIZE);
}

static void
each_segment_of_an_empw_is_a_packet(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	struct descriptor descriptor = describe(OPCODE_EMPW, NULL, 0);
	uint8_t *frame = fill_frame(nic.memory, 200, other_mac, 1);

	add_inline(&descriptor, frame, 61);
	add_pointer(&descriptor, frame, 200, nic.mr->lkey);
	add_inline(&descriptor, frame, 60);
	post(&sender, &descriptor);
	ring_and_run(&sender);
	expect_on_wire(frame, 61);
	expect_on_wire(frame, 200);
	expect_on_wire(frame, 60);
	expect_completion(&sender.cq, MLX5_CQE_REQ, 0);
	assert_null(cq_next(&sender.cq));
	assert_true(rdmapmd_sim_used("send.empw.mixed") > 0);
}

static void
a_nop_completes_and_sends_nothing(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	struct descriptor nop = describe(MLX5_OPCODE_NOP, NULL, 0);

	nop.segments = 1;
	post(&sender, &nop);
	ring_and_run(&sender);
	expect_completion(&sender.cq, MLX5_CQE_REQ, 0);
	expect_silence();
}

static void
malformed_descriptors_are_rejected(STATE)
{
	struct descriptor descriptor = describe(MLX5_OPCODE_SEND, NULL, 0);

	add_pointer(&descriptor, nic.memory, 0, nic.mr->lkey);
	expect_rejected(descriptor);

	descriptor = describe(MLX5_OPCODE_SEND, NULL, 0);
	while (descriptor.segments < 64)
		add_pointer(&descriptor, nic.memory, 1, nic.mr->lkey);
	expect_rejected(descriptor);

	descriptor = describe(OPCODE_EMPW, NULL, 0);
	add_inline(&descriptor, nic.memory, FRAME_SIZE);
	descriptor.segments--;
	expect_rejected(descriptor);

	descriptor = with_frame(describe(OPCODE_EMPW, NULL, 0));
	descriptor.ethernet.mss = htobe16(1000);
	expect_rejected(descriptor);

	descriptor = with_frame(describe(MLX5_OPCODE_SEND, NULL, 0));
	descriptor.ethernet.inline_hdr_sz = htobe16(0x8000);
	expect_rejected(descriptor);

	expect_rejected(with_frame(describe(OPCODE_EMPW, nic.memory, 18)));
	expect_rejected(with_frame(describe(MLX5_OPCODE_RDMA_WRITE, NULL, 0)));
	expect_rejected(describe(MLX5_OPCODE_SEND, nic.memory, 13));
}

static void
tso_must_inline_exactly_the_headers(STATE)
{
	uint8_t headers[56] = {[12] = 0x08, [14] = 0x45, [23] = 6, [46] = 5 << 4};
	struct sender sender = make_sender(&nic, 16);

	for (size_t size = 52; size <= 56; size += 2) {
		struct descriptor descriptor = with_frame(describe(MLX5_OPCODE_TSO, headers, size));

		descriptor.ethernet.mss = htobe16(25);
		if (size != 54) {
			expect_rejected(descriptor);
			continue;
		}
		post(&sender, &descriptor);
		ring_and_run(&sender);
		assert_int_equal(rdmapmd_sim_capture(0, NULL, 0), 54 + 25);
		assert_int_equal(rdmapmd_sim_capture(0, NULL, 0), 54 + 25);
		assert_int_equal(rdmapmd_sim_capture(0, NULL, 0), 54 + 10);
	}
}

static void
the_software_parser_finds_headers_where_the_descriptor_says(STATE)
{
	/* VXLAN with inner UDP, at first on the port that the NIC knows and then on another. */
	uint8_t frame[100] = {[12] = 0x08, 0, 0x45, [17] = 86, [23] = 17, [36] = 0x12, 0xb5,
			      [62] = 0x08, 0, 0x45, [67] = 36, [73] = 17, [99] = 1};
	static const uint8_t offsets[] = {34 / 2, 14 / 2, 84 / 2, 64 / 2};
	struct sender sender = make_sender(&nic, 16);
	struct descriptor descriptor = describe(MLX5_OPCODE_SEND, frame, sizeof(frame));
	uint8_t expected[sizeof(frame)];

	descriptor.ethernet.cs_flags = MLX5_ETH_WQE_L3_CSUM | INNER_CHECKSUMS;
	post(&sender, &descriptor);
	ring_and_run(&sender);
	rdmapmd_sim_capture(0, expected, sizeof(expected));
	assert_int_not_equal(expected[90] | expected[91], 0);

	frame[36] = expected[36] = 0x34;
	descriptor = describe(MLX5_OPCODE_SEND, frame, sizeof(frame));
	descriptor.ethernet.cs_flags = MLX5_ETH_WQE_L3_CSUM | INNER_CHECKSUMS;
	descriptor.ethernet.rsvd1 = PARSER_BOTH_UDP;
	memcpy(&descriptor.ethernet.rsvd0, offsets, sizeof(offsets));
	post(&sender, &descriptor);
	ring_and_run(&sender);
	expect_on_wire(expected, sizeof(expected));
}

static void
an_error_flushes_what_follows_until_a_reset_restarts_the_index(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	struct descriptor quiet = with_frame(describe(MLX5_OPCODE_SEND, NULL, 0));

	quiet.control.fm_ce_se = COMPLETE_ON_FIRST_ERROR;
	post_buffer(&sender, nic.memory, FRAME_SIZE, nic.mr->lkey + 1);
	post(&sender, &quiet);
	quiet.control.fm_ce_se = 0;
	post(&sender, &quiet);
	ring_and_run(&sender);
	expect_silence();

	assert_int_equal(move_qp(sender.qp, IBV_QPS_RESET), 0);
	assert_int_equal(sender.ring.dbrec[MLX5_SND_DBR], 0);
	start_qp(sender.qp);
	sender.index = 0;
	post_frame(&sender, 0);
	ring_and_run(&sender);
	expect_on_wire(nic.memory, FRAME_SIZE);
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR, 0);
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 2);
	expect_completion(&sender.cq, MLX5_CQE_REQ, 0);
}

static void
a_qp_takes_its_states_in_order_and_sends_only_in_the_last(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	assert_int_equal(move_qp(sender.qp, IBV_QPS_INIT), EINVAL);
	assert_int_equal(move_qp(sender.qp, IBV_QPS_RESET), 0);
	assert_int_equal(move_qp(sender.qp, IBV_QPS_RTS), EINVAL);
	assert_int_equal(move_qp(sender.qp, IBV_QPS_INIT), 0);
	post_frame(&sender, 0);
	ring_and_run(&sender);
	expect_silence();
}

static void
overrunning_a_cq_raises_an_event_and_ends_it(STATE)
{
	struct sender sender = make_sender(&nic, 4);

	for (unsigned int i = 0; i < 4; i++)
		post_frame(&sender, 0);
	ring_and_run(&sender);
	assert_false(readable(nic.context->async_fd));
	post_frame(&sender, 0);
	ring_and_run(&sender);
	expect_event(nic.context, IBV_EVENT_CQ_ERR);
	while (cq_next(&sender.cq) != NULL)
		cq_acknowledge(&sender.cq);
	post_frame(&sender, 0);
	ring_and_run(&sender);
	assert_null(cq_next(&sender.cq));
	assert_int_equal(sender.cq.index, 4);
}

static void
delayed_completions_come_late_and_in_order(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	rdmapmd_sim_set_delay(0, 1000, 1);
	for (unsigned int i = 0; i < 8; i++)
		post_frame(&sender, i);
	write_record(&sender);
	write_doorbell(&sender);
	rdmapmd_sim_step();
	assert_int_equal(RISE(tx_frames), 8);
	assert_null(cq_next(&sender.cq));
	rdmapmd_sim_settle();
	for (unsigned int i = 0; i < 8; i++)
		expect_completion(&sender.cq, MLX5_CQE_REQ, i);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_record_alone_sends_nothing),
		RIG_TEST(a_doorbell_must_follow_its_record_and_name_its_qp),
		RIG_TEST(qps_that_share_a_register_all_send),
		RIG_TEST(a_record_beyond_the_ring_is_a_violation),
		RIG_TEST(descriptors_wrap_around_the_ring_and_counters_past_16_bits),
		RIG_TEST(a_send_gathers_its_header_and_segments_and_is_padded),
		RIG_TEST(each_segment_of_an_empw_is_a_packet),
		RIG_TEST(a_nop_completes_and_sends_nothing),
		RIG_TEST(malformed_descriptors_are_rejected),
		RIG_TEST(tso_must_inline_exactly_the_headers),
		RIG_TEST(the_software_parser_finds_headers_where_the_descriptor_says),
		RIG_TEST(an_error_flushes_what_follows_until_a_reset_restarts_the_index),
		RIG_TEST(a_qp_takes_its_states_in_order_and_sends_only_in_the_last),
		RIG_TEST(overrunning_a_cq_raises_an_event_and_ends_it),
		RIG_TEST(delayed_completions_come_late_and_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
