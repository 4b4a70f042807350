/* SPDX-License-Identifier: BSD-3-Clause */
/* How verbs refuses. The model must answer each of these as a real kernel does. */

#include <errno.h>
#include <sys/mman.h>

#include <rte_common.h>

#include "pinning.h"

#define READ 0
#define WRITE IBV_ACCESS_LOCAL_WRITE

static int
registration_errno(size_t offset, size_t length, int access)
{
	struct ibv_mr *mr = (ibv_reg_mr)(pd, memory + offset, length, access);

	if (mr == NULL)
		return errno;
	assert_int_equal(ibv_dereg_mr(mr), 0);
	return 0;
}

static void
a_hole_is_efault(void **state __rte_unused)
{
	assert_int_equal(munmap(memory + PAGE, PAGE), 0);
	assert_int_equal(registration_errno(0, 3 * PAGE, READ), EFAULT);
	assert_int_equal(registration_errno(0, PAGE + 1, WRITE), EFAULT);
	assert_int_equal(registration_errno(0, PAGE, WRITE), 0);
}

static void
inaccessible_pages_are_efault(void **state __rte_unused)
{
	assert_int_equal(mprotect(memory + PAGE, PAGE, PROT_NONE), 0);
	assert_int_equal(registration_errno(0, 3 * PAGE, WRITE), EFAULT);
}

static void
read_only_pages_are_efault_for_writing_only(void **state __rte_unused)
{
	memory[0] = 1;
	assert_int_equal(mprotect(memory, PAGE, PROT_READ), 0);
	assert_int_equal(registration_errno(0, PAGE, READ), 0);
	assert_int_equal(registration_errno(0, PAGE, WRITE), EFAULT);
}

static void
an_empty_range_is_einval(void **state __rte_unused)
{
	assert_int_equal(registration_errno(0, 0, READ), EINVAL);
}

static void
whole_pages_beyond_the_limit_are_enomem(void **state __rte_unused)
{
	assert_int_equal(registration_errno(0, 2 * MIB, WRITE), 0);
	limit_locked_memory(MIB);
	assert_int_equal(registration_errno(0, MIB, WRITE), 0);
	assert_int_equal(registration_errno(0, MIB + 1, WRITE), ENOMEM);
	assert_int_equal(registration_errno(1, MIB, READ), ENOMEM);
}

static void
overlapping_regions_each_count(void **state __rte_unused)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, memory, MIB, WRITE);

	assert_non_null(mr);
	assert_int_equal(kernel_pinned_bytes(), MIB);
	limit_locked_memory(MIB + PAGE);
	assert_int_equal(registration_errno(0, PAGE, WRITE), 0);
	assert_int_equal(registration_errno(0, 2 * PAGE, WRITE), ENOMEM);
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

static void
a_limit_of_zero_is_eperm(void **state __rte_unused)
{
	limit_locked_memory(0);
	assert_int_equal(registration_errno(0, PAGE, READ), EPERM);
}

static void
a_domain_with_a_region_is_ebusy(void **state __rte_unused)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, memory, PAGE, READ);

	assert_non_null(mr);
	assert_int_equal(ibv_dealloc_pd(pd), EBUSY);
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

static void
what_a_queue_pair_uses_is_ebusy(void **state __rte_unused)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 16, NULL, NULL, 0);
	struct ibv_qp_init_attr attributes = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {.max_send_wr = 16, .max_send_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
	};
	struct ibv_qp *qp;

	assert_non_null(cq);
	qp = ibv_create_qp(pd, &attributes);
	if (qp == NULL) {
		/* Soft RoCE has no raw packet queues. */
		attributes.qp_type = IBV_QPT_UD;
		qp = ibv_create_qp(pd, &attributes);
	}
	assert_non_null(qp);
	assert_int_equal(ibv_destroy_cq(cq), EBUSY);
	assert_int_equal(ibv_dealloc_pd(pd), EBUSY);
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_cq(cq), 0);
}

int
run_errno_tests(void)
{
	const struct CMUnitTest errnos[] = {
		PINNING_TEST(a_hole_is_efault),
		PINNING_TEST(inaccessible_pages_are_efault),
		PINNING_TEST(read_only_pages_are_efault_for_writing_only),
		PINNING_TEST(an_empty_range_is_einval),
		PINNING_TEST(whole_pages_beyond_the_limit_are_enomem),
		PINNING_TEST(overlapping_regions_each_count),
		PINNING_TEST(a_limit_of_zero_is_eperm),
		PINNING_TEST(a_domain_with_a_region_is_ebusy),
		PINNING_TEST(what_a_queue_pair_uses_is_ebusy),
	};

	return cmocka_run_group_tests(errnos, NULL, NULL);
}
