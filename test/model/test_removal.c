/* SPDX-License-Identifier: BSD-3-Clause */

/* A program of its own, because libibverbs reads RDMAV_ALLOW_DISASSOC_DESTROY only once. */

#include "rig.h"

static void
after_removal_destroy_calls_fail_unless_libibverbs_is_told_otherwise(STATE)
{
	/* Static, since libibverbs never frees what it could not destroy. */
	static struct device device;

	unsetenv("RDMAV_ALLOW_DISASSOC_DESTROY");
	device = open_device(0);
	rdmapmd_sim_remove(0);
	assert_int_equal(ibv_dereg_mr(device.mr), EIO);
	assert_int_equal(ibv_dealloc_pd(device.pd), EIO);
	assert_int_equal(ibv_close_device(device.context), 0);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			after_removal_destroy_calls_fail_unless_libibverbs_is_told_otherwise),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
