/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tests of registration share. They run on the first RDMA device, real or modelled. */
#ifndef TEST_PINNING_H
#define TEST_PINNING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <infiniband/verbs.h>

#define PAGE ((size_t)4096)
#define MIB ((size_t)1 << 20)
#define MEMORY_SIZE (8 * MIB)

#define PINNING_TEST(name) cmocka_unit_test_setup_teardown(name, pinning_setup, pinning_teardown)

/* Fresh for each test. */
extern struct ibv_pd *pd;
extern char *memory;

int pinning_setup(void **state);
int pinning_teardown(void **state);

/* Give up CAP_IPC_LOCK and set the locked-memory limit, until the test ends. */
void limit_locked_memory(size_t bytes);

/* What the kernel, or the model in its place, counts against that limit. */
size_t kernel_pinned_bytes(void);

int run_errno_tests(void);
int run_registry_tests(void);

#endif
