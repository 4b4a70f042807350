/* SPDX-License-Identifier: BSD-3-Clause */

/* Several processes on one port. */

#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

static void
tell(int fd, uint8_t value)
{
	assert_int_equal(write(fd, &value, 1), 1);
}

static uint8_t
hear(int fd)
{
	uint8_t value;

	assert_int_equal(read(fd, &value, 1), 1);
	return value;
}

/* Listens for other_mac, and says how many frames have come each time that it is asked. */
static void
serve_as_listener(int fd)
{
	rdmapmd_sim_set_stepped(true);

	struct device device = open_device(0);
	struct receiver receiver =
		listen_with(&device, (struct receiver_options){0}, (struct rule){.mac = other_mac});

	for (;;) {
		rdmapmd_sim_settle();
		tell(fd, drain(&receiver));
		hear(fd);
	}
}

static void
rules_merge_across_processes_and_go_with_a_killed_one(STATE)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);

	pid_t child = fork();

	if (child == 0) {
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		close(pair[0]);
		serve_as_listener(pair[1]);
	}
	close(pair[1]);
	assert_int_equal(hear(pair[0]), 0);

	struct device device = open_device(0);
	struct receiver receiver = make_receiver(&device, (struct receiver_options){0});
	struct ibv_flow *merged = add_rule(&receiver, (struct rule){.mac = other_mac});

	post_buffers(&receiver, 8);
	assert_int_equal(inject_to(other_mac, 3), 3);
	tell(pair[0], 0);
	assert_int_equal(hear(pair[0]), 3);
	destroy(merged);
	add_rule(&receiver, (struct rule){.mac = other_mac, .priority = 1});
	assert_int_equal(inject_to(other_mac, 1), 0);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	rdmapmd_sim_sync();
	assert_int_equal(inject_to(other_mac, 1), 1);
	assert_int_equal(RISE(objects_left_at_close), 7);
	close(pair[0]);
}

static void
another_process_can_ring_the_doorbell_through_the_descriptor(STATE)
{
	int pair[2];

	/* Rings made before fork() would lose their pages to it, so the child comes first. */
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);

	pid_t child = fork();
	struct sender sender;

	if (child == 0) {
		close(pair[0]);
		if (read(pair[1], &sender, sizeof(sender)) != sizeof(sender))
			_exit(1);

		uint8_t *page = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, nic.context->cmd_fd,
				     sender.ring.uar_mmap_offset);

		sender.ring.bf.reg = page + (uintptr_t)sender.ring.bf.reg % PAGE;
		write_doorbell(&sender);
		_exit(ibv_alloc_pd(nic.context) != NULL);
	}

	uint8_t frame[FRAME_SIZE];
	struct descriptor descriptor =
		describe(MLX5_OPCODE_SEND, fill_frame(frame, FRAME_SIZE, other_mac, 1), FRAME_SIZE);
	int status;

	sender = make_sender(&nic, 16);
	post(&sender, &descriptor);
	write_record(&sender);
	assert_int_equal(write(pair[0], &sender, sizeof(sender)), sizeof(sender));
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
	rdmapmd_sim_settle();
	expect_on_wire(frame, FRAME_SIZE);
	close(pair[0]);
	close(pair[1]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(rules_merge_across_processes_and_go_with_a_killed_one),
		RIG_TEST(another_process_can_ring_the_doorbell_through_the_descriptor),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
