/* SPDX-License-Identifier: BSD-3-Clause */

/* Any devargs give either values within their limits and silence, or an error and a message. */

#include <rte_log.h>

#include "fuzz.h"
#include "port/args.h"

static size_t logged;

static ssize_t
count_bytes(void *cookie __rte_unused, const char *data __rte_unused, size_t size)
{
	logged += size;
	return size;
}

int
LLVMFuzzerInitialize(int *argc __rte_unused, char ***argv __rte_unused)
{
	rte_log_set_global_level(RTE_LOG_NOTICE);
	return rte_openlog_stream(
		fopencookie(NULL, "w", (cookie_io_functions_t){.write = count_bytes}));
}

static void
check_values(const struct rdmapmd_args *args)
{
	const struct rdmapmd_selector *selector = &args->selector;

	REQUIRE(strnlen(selector->iface, sizeof(selector->iface)) < sizeof(selector->iface));
	REQUIRE(strnlen(selector->pci, sizeof(selector->pci)) < sizeof(selector->pci));
	REQUIRE(strnlen(selector->ibdev, sizeof(selector->ibdev)) < sizeof(selector->ibdev));
	REQUIRE(!!selector->iface[0] + !!selector->pci[0] + !!selector->ibdev[0] == 1);
	REQUIRE(selector->port <= UINT16_MAX);
	REQUIRE(!rte_is_multicast_ether_addr(&args->mac));
	REQUIRE(args->mp2mr_size >= 1 && args->mp2mr_size <= 64);
	REQUIRE(args->max_pinned >= 4096);
	REQUIRE((args->rx_vec_en | args->tx_vec_en | args->txq_mpw_en | args->mprq_en) <= 1);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct rdmapmd_args args;
	int ret;

	logged = 0;
	ret = rdmapmd_args_parse("vdev", text, NULL, &args);
	REQUIRE(ret <= 0 && (ret != 0) == (logged != 0));
	if (ret == 0)
		check_values(&args);
	free(text);
	return 0;
}
