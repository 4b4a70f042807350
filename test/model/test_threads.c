/* SPDX-License-Identifier: BSD-3-Clause */

/* Several threads, and the NIC's own. Under ThreadSanitizer the model must raise no alarm. */

#include <pthread.h>
#include <sched.h>

#include "rig.h"

#define THREADS 3
#define FRAMES 500

static void *
send_frames(void *argument)
{
	struct sender *sender = argument;
	uint8_t *buffer = sender->device->memory;

	for (unsigned int i = 0; i < FRAMES; i++) {
		post_buffer(sender, fill_frame(buffer, FRAME_SIZE, other_mac, i), FRAME_SIZE,
			    sender->device->mr->lkey);
		write_record(sender);
		write_doorbell(sender);
		do
			rdmapmd_sim_step();
		while (cq_next(&sender->cq) == NULL);
		cq_acknowledge(&sender->cq);
	}
	return NULL;
}

static void
count_frame(void *count, const void *frame, uint32_t length)
{
	*(unsigned int *)count +=
		length == FRAME_SIZE && memcmp(frame, other_mac, sizeof(other_mac)) == 0;
}

static void
threads_can_step_the_nic_together(STATE)
{
	struct device devices[THREADS];
	struct sender senders[THREADS];
	pthread_t threads[THREADS];
	unsigned int count = 0;

	rdmapmd_sim_set_sink(0, count_frame, &count);
	rdmapmd_sim_set_delay(3, 3, 1);
	for (unsigned int i = 0; i < THREADS; i++) {
		devices[i] = open_device(0);
		senders[i] = make_sender(&devices[i], 16);
		assert_int_equal(pthread_create(&threads[i], NULL, send_frames, &senders[i]), 0);
	}
	for (unsigned int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	assert_int_equal(count, THREADS * FRAMES);
}

static void
a_free_running_nic_needs_no_steps(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	assert_true(rdmapmd_sim_set_stepped(false));
	post_buffer(&sender, fill_frame(nic.memory, FRAME_SIZE, other_mac, 1), FRAME_SIZE,
		    nic.mr->lkey);
	write_record(&sender);
	write_doorbell(&sender);
	while (RISE(tx_completions) == 0)
		sched_yield();
	expect_on_wire(nic.memory, FRAME_SIZE);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(threads_can_step_the_nic_together),
		RIG_TEST(a_free_running_nic_needs_no_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
