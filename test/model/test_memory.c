/* SPDX-License-Identifier: BSD-3-Clause */

/* Privileges, pinning, protection, and the order of destruction. */

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/capability.h>

#include "rig.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

static struct ibv_mr *
pin(void *address, size_t length, int access)
{
	return own(RDMAPMD_SIM_MR, ibv_reg_mr(nic.pd, address, length, access));
}

static void
limit_to_pages_more(size_t pages)
{
	rdmapmd_sim_set_capability(CAP_IPC_LOCK, false);
	rdmapmd_sim_set_memlock(rdmapmd_sim_pinned_bytes() + pages * PAGE);
}

static void
expect_send_refused(const void *data, uint32_t length, uint32_t lkey)
{
	struct sender sender = make_sender(&nic, 16);

	post_buffer(&sender, data, length, lkey);
	ring_and_run(&sender);
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR, 0);
	expect_silence();
}

static void
raw_qps_and_rules_need_cap_net_raw(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});

	assert_int_equal(rdmapmd_sim_set_capability(CAP_NET_RAW, false), 0);
	assert_refused(create_send_qp(&nic, receiver.cq.verbs), EPERM);
	assert_refused(create_hash_qp(&nic, receiver.table, 0, 0), EPERM);
	assert_refused(create_rule(receiver.qp, (struct rule){0}), EPERM);
}

static void
overlapping_regions_each_count_in_whole_pages(STATE)
{
	uint64_t before = rdmapmd_sim_pinned_bytes();

	limit_to_pages_more(3);
	pin(nic.memory + PAGE - 1, 2, 0);
	assert_int_equal(rdmapmd_sim_pinned_bytes() - before, 2 * PAGE);
	assert_refused(ibv_reg_mr(nic.pd, nic.memory + PAGE - 1, 2, 0), ENOMEM);
	pin(nic.memory, 1, 0);
	assert_refused(ibv_reg_mr(nic.pd, nic.memory, 1, 0), ENOMEM);
	rdmapmd_sim_set_capability(CAP_IPC_LOCK, true);
	pin(nic.memory, DEVICE_MEMORY, 0);
}

static void
a_limit_of_zero_is_a_matter_of_permission(STATE)
{
	struct rlimit limit;

	rdmapmd_sim_set_capability(CAP_IPC_LOCK, false);
	rdmapmd_sim_set_memlock(0);
	assert_refused(ibv_reg_mr(nic.pd, nic.memory, 1, 0), EPERM);
	assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
	assert_int_equal(limit.rlim_cur, 0);
}

static void
rings_count_against_the_limit(STATE)
{
	/* The entries fill two pages, and the doorbell record takes a third. */
	int entries = (int)(2 * PAGE / sizeof(struct mlx5_cqe64));

	limit_to_pages_more(2);
	assert_refused(ibv_create_cq(nic.context, entries - 1, NULL, NULL, 0), ENOMEM);
	limit_to_pages_more(3);
	make_cq(&nic, entries, NULL, NULL);
}

static void
holes_and_forbidden_pages_cannot_be_registered(STATE)
{
	/* Small and large ranges are checked in different ways. */
	for (size_t pages = 3; pages <= 3000; pages *= 1000) {
		uint8_t *memory = map_pages(pages, READ_WRITE);

		mprotect(memory + PAGE, PAGE, PROT_READ);
		assert_int_equal(destroy(pin(memory, pages * PAGE, 0)), 0);
		assert_refused(ibv_reg_mr(nic.pd, memory, pages * PAGE, IBV_ACCESS_LOCAL_WRITE),
			       EFAULT);
		mprotect(memory + PAGE, PAGE, PROT_NONE);
		assert_refused(ibv_reg_mr(nic.pd, memory, pages * PAGE, 0), EFAULT);
		munmap(memory + PAGE, PAGE);
		assert_refused(ibv_reg_mr(nic.pd, memory, pages * PAGE, 0), EFAULT);
	}
	assert_refused(ibv_reg_mr(nic.pd, nic.memory, 0, 0), EINVAL);
}

static void
regions_are_listed_oldest_first_with_their_access(STATE)
{
	struct ibv_mr *mr = pin(nic.memory + 1, 100, 0);
	struct rdmapmd_sim_region regions[2];

	assert_int_equal(rdmapmd_sim_regions(regions, 2), 2);
	assert_int_equal(regions[0].access, IBV_ACCESS_LOCAL_WRITE);
	assert_int_equal(regions[1].access, 0);
	assert_int_equal(regions[1].address, (uintptr_t)nic.memory + 1);
	assert_int_equal(regions[1].length, 100);
	assert_int_equal(regions[1].lkey, mr->lkey);
}

static void
a_region_keeps_its_old_pages_when_the_address_is_mapped_again(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	munmap(nic.memory, PAGE);
	assert_ptr_equal(mmap(nic.memory, PAGE, READ_WRITE, flags, -1, 0), nic.memory);
	assert_ptr_equal(mmap(nic.memory + 2 * PAGE, PAGE, READ_WRITE, flags, -1, 0),
			 nic.memory + 2 * PAGE);
	assert_ptr_not_equal(mremap(nic.memory + 3 * PAGE, PAGE, PAGE,
				    MREMAP_MAYMOVE | MREMAP_FIXED, map_pages(1, READ_WRITE)),
			     MAP_FAILED);
	for (size_t page = 0; page < 4; page++)
		post_buffer(&sender, nic.memory + page * PAGE, FRAME_SIZE, nic.mr->lkey);
	fill_frame(nic.memory + PAGE, FRAME_SIZE, other_mac, 1);
	ring_and_run(&sender);
	assert_int_equal(rdmapmd_sim_take_violations("stale-pages"), 3);
	expect_on_wire(nic.memory + PAGE, FRAME_SIZE);
	expect_silence();
}

static void
fork_takes_private_pages_from_the_nic_unless_they_are_marked(STATE)
{
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	void *rings[] = {receiver.ring.buf, receiver.ring.dbrec, receiver.cq.ring.buf,
			 receiver.cq.ring.dbrec, nic.memory};

	/* This is what libibverbs does to registered pages and rings after ibv_fork_init(). */
	for (size_t i = 0; i < sizeof(rings) / sizeof(rings[0]); i++)
		assert_int_equal(
			madvise((void *)((uintptr_t)rings[i] & -PAGE), PAGE, MADV_DONTFORK), 0);
	assert_int_equal(ibv_is_fork_initialized(), IBV_FORK_DISABLED);
	if (fork() == 0)
		_exit(0);
	wait(NULL);
	for (size_t i = 0; i < sizeof(rings) / sizeof(rings[0]); i++)
		madvise((void *)((uintptr_t)rings[i] & -PAGE), PAGE, MADV_DOFORK);
	assert_int_equal(inject_to(other_mac, 2), 2);
	assert_int_equal(rdmapmd_sim_violations(), 0);
	inject_to(other_mac, 1);
	assert_int_equal(rdmapmd_sim_take_violations("stale-pages"), 1);
}

static void
a_segment_must_lie_within_a_live_region_of_the_queues_pd(STATE)
{
	struct ibv_pd *other_pd = own(RDMAPMD_SIM_PD, ibv_alloc_pd(nic.context));
	struct ibv_mr *foreign = own(RDMAPMD_SIM_MR, ibv_reg_mr(other_pd, nic.memory, PAGE, 0));
	struct ibv_mr *gone = pin(nic.memory, PAGE, 0);
	uint32_t dead_key = gone->lkey;

	destroy(gone);

	struct ibv_mr *narrow = pin(nic.memory + 64, FRAME_SIZE, 0);

	expect_send_refused(nic.memory + 64, FRAME_SIZE, dead_key);
	expect_send_refused(nic.memory + 63, FRAME_SIZE, narrow->lkey);
	expect_send_refused(nic.memory + 65, FRAME_SIZE, narrow->lkey);
	expect_send_refused(nic.memory, FRAME_SIZE, foreign->lkey);
	assert_int_equal(RISE(protection_errors), 4);
}

static void
receiving_needs_write_access_and_the_rest_is_flushed(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});

	add_rule(&receiver, (struct rule){0});
	mlx5dv_set_data_seg(post_descriptor(&receiver), BUFFER_SIZE, pin(nic.memory, PAGE, 0)->lkey,
			    (uintptr_t)nic.memory);
	post_buffers(&receiver, 2);
	assert_int_equal(inject_to(other_mac, 2), 0);
	expect_error(&receiver.cq, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR, 0);
	expect_error(&receiver.cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 1);
	expect_error(&receiver.cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 2);
	assert_null(cq_next(&receiver.cq));
	assert_int_equal(nic.memory[0], 0);
	assert_int_equal(RISE(rx_dropped_not_ready), 1);
}

static void
send_and_leave_unread(struct sender *sender, const struct ibv_mr *mr)
{
	rdmapmd_sim_set_delay(1000, 0, 1);
	post_buffer(sender, fill_frame(nic.memory, FRAME_SIZE, other_mac, 1), FRAME_SIZE, mr->lkey);
	write_record(sender);
	write_doorbell(sender);
	rdmapmd_sim_step();
	expect_silence();
}

static void
a_delayed_read_shows_an_early_deregistration(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	struct ibv_mr *mr = pin(nic.memory, PAGE, 0);

	send_and_leave_unread(&sender, mr);
	destroy(mr);
	rdmapmd_sim_settle();
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR, 0);
}

static void
a_delayed_read_shows_a_buffer_reused_early(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	send_and_leave_unread(&sender, nic.mr);
	nic.memory[FRAME_SIZE - 1]++;
	rdmapmd_sim_settle();
	assert_int_equal(rdmapmd_sim_take_violations("send-changed"), 1);
	expect_on_wire(nic.memory, FRAME_SIZE);
}

static void
an_object_in_use_cannot_be_destroyed(STATE)
{
	struct ibv_comp_channel *channel =
		own(RDMAPMD_SIM_CHANNEL, ibv_create_comp_channel(nic.context));
	struct receiver receiver =
		make_receiver(&nic, (struct receiver_options){.channel = channel});
	void *chain[] = {add_rule(&receiver, (struct rule){0}),
			 receiver.qp,
			 receiver.table,
			 receiver.wq,
			 receiver.cq.verbs,
			 channel};
	size_t count = sizeof(chain) / sizeof(chain[0]);

	for (size_t i = 0; i < count; i++) {
		for (size_t later = i + 1; later < count; later++)
			assert_int_equal(destroy(chain[later]), EBUSY);
		assert_int_equal(destroy(chain[i]), 0);
	}
	assert_int_equal(destroy(nic.pd), EBUSY);
	assert_int_equal(destroy(nic.mr), 0);
	assert_int_equal(destroy(nic.pd), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(raw_qps_and_rules_need_cap_net_raw),
		RIG_TEST(overlapping_regions_each_count_in_whole_pages),
		RIG_TEST(a_limit_of_zero_is_a_matter_of_permission),
		RIG_TEST(rings_count_against_the_limit),
		RIG_TEST(holes_and_forbidden_pages_cannot_be_registered),
		RIG_TEST(regions_are_listed_oldest_first_with_their_access),
		RIG_TEST(a_region_keeps_its_old_pages_when_the_address_is_mapped_again),
		RIG_TEST(fork_takes_private_pages_from_the_nic_unless_they_are_marked),
		RIG_TEST(a_segment_must_lie_within_a_live_region_of_the_queues_pd),
		RIG_TEST(receiving_needs_write_access_and_the_rest_is_flushed),
		RIG_TEST(a_delayed_read_shows_an_early_deregistration),
		RIG_TEST(a_delayed_read_shows_a_buffer_reused_early),
		RIG_TEST(an_object_in_use_cannot_be_destroyed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
