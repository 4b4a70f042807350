/* SPDX-License-Identifier: BSD-3-Clause */

/* ibv_import_device() on a copy of a context's descriptor, as net_mlx5 does since DPDK 25.11. */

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

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_context_lasts_until_its_last_descriptor_closes),
		RIG_TEST(the_owner_and_the_importer_both_hear_of_the_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
