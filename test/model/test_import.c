/* SPDX-License-Identifier: BSD-3-Clause */

/* ibv_import_device() on a copy of a context's descriptor, as net_mlx5 does since DPDK 25.11. */

#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

static struct ibv_context *
import(const struct ibv_context *context)
{
	struct ibv_context *imported = ibv_import_device(dup(context->cmd_fd));

	assert_non_null(imported);
	return imported;
}

static void
a_context_lasts_until_its_last_descriptor_closes(STATE)
{
	struct ibv_context *original = open_context(1), *imported = import(original);
	unsigned int contexts = rdmapmd_sim_live_objects(RDMAPMD_SIM_CONTEXT);
	struct ibv_pd *pd;

	assert_int_equal(ibv_close_device(original), 0);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_CONTEXT), contexts);
	pd = ibv_alloc_pd(imported);
	assert_non_null(pd);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	assert_int_equal(ibv_close_device(imported), 0);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_CONTEXT), contexts - 1);
}

static void
the_owner_and_the_importer_both_hear_of_the_link(STATE)
{
	struct ibv_context *imported = import(nic.context);

	for (int up = 0; up < 2; up++) {
		rdmapmd_sim_set_link(0, up);
		expect_event(nic.context, up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
		expect_event(imported, up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	}
	assert_int_equal(ibv_close_device(imported), 0);
}

/* Returns 0 if the clock runs here, and this process did not count as a second context. */
static int
import_elsewhere(int fd)
{
	struct ibv_values_ex first = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
	struct ibv_values_ex later = first;
	struct ibv_context *context = ibv_import_device(fd);
	struct mlx5dv_clock_info info;

	if (context == NULL || mlx5dv_get_clock_info(context, &info) != 0 || info.mult == 0)
		return 1;
	if (rdmapmd_sim_live_objects(RDMAPMD_SIM_CONTEXT) != 0)
		return 2;
	ibv_query_rt_values_ex(context, &first);
	usleep(10);
	rdmapmd_sim_step();
	if (ibv_query_rt_values_ex(context, &later) == 0
		    ? later.raw_clock.tv_nsec <= first.raw_clock.tv_nsec
		    : PAGE == 4096)
		return 3;
	return ibv_close_device(context) == 0 &&
			       rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT) == 0
		       ? 0
		       : 4;
}

static void
another_process_imports_the_context_and_reads_its_clock(STATE)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(import_elsewhere(nic.context->cmd_fd));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(another_process_imports_the_context_and_reads_its_clock),
		RIG_TEST(a_context_lasts_until_its_last_descriptor_closes),
		RIG_TEST(the_owner_and_the_importer_both_hear_of_the_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
