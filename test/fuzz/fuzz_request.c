/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Whatever a secondary process sends, the primary answers, keeps its budget, and pins only DPDK's
 * memory, read-only. The messages go straight to the handler: there is no socket here.
 */

#include <infiniband/verbs.h>
#include <unistd.h>

#include "fuzz.h"
#include "harness.h"
#include "secondary/request.h"

#define BUDGET (8 << 20)

static struct port *port;
static struct rte_mempool *spare;

int
LLVMFuzzerInitialize(int *argc __rte_unused, char ***argv __rte_unused)
{
	harness_init(NULL);
	atexit(ports_close_all);
	port = port_open(&(struct port_config){.devargs = "max_pinned=8M", .tx_queues = 2});
	spare = pool_create(64, 0);
	port_probe(&(struct port_config){.nic = 1, .devargs = "max_pinned=64k"});
	log_echo(false);
	return 0;
}

/* Random bytes would never hit a mapping, so an address is an offset from something. */
static uintptr_t
take_address(struct input *input)
{
	const uintptr_t bases[] = {0, (uintptr_t)spare, (uintptr_t)&spare,
				   (uintptr_t)STAILQ_FIRST(&spare->mem_list)->addr};
	uint8_t choice = take_byte(input);
	int64_t offset = 0;

	take_bytes(input, &offset, choice >> 2 & 7);
	return bases[choice & 3] + (choice & 0x80 ? -offset : offset);
}

static void
check_regions(void)
{
	static struct rdmapmd_sim_region regions[BUDGET / 4096 + 16];
	unsigned int count = rdmapmd_sim_regions(regions, RTE_DIM(regions));
	size_t bytes = 0;

	REQUIRE(count <= RTE_DIM(regions));
	for (unsigned int i = 1; i < count; i++) {
		REQUIRE(regions[i].access == 0);
		REQUIRE(rte_mem_virt2memseg_list((void *)regions[i].address) != NULL);
		bytes += regions[i].port == 0 ? regions[i].length : 0;
	}
	REQUIRE(regions[0].access == IBV_ACCESS_LOCAL_WRITE && regions[0].length + bytes <= BUDGET);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};
	struct rte_mp_msg message = {.name = RDMAPMD_REQUEST_NAME}, reply;
	struct rdmapmd_request request = {.type = take_byte(&input)};

	message.len_param = sizeof(request) + (int8_t)take_byte(&input) / 32;
	take_bytes(&input, &request.port_id, sizeof(request.port_id));
	take_bytes(&input, &request.queue_id, sizeof(request.queue_id));
	request.quiet = take_byte(&input);
	request.in_use = request.quiet & 2;
	request.pool = (struct rte_mempool *)take_address(&input);
	request.range.start = take_address(&input);
	request.range.end = take_address(&input);
	/* Freeing the Rx pool under a running port is the application's mistake, not the message's.
	 */
	if (request.pool == port->pool)
		return 0;
	memcpy(message.param, &request, sizeof(request));

	rdmapmd_request_serve(&message, &reply);
	REQUIRE(reply.len_param == sizeof(request));
	memcpy(&request, reply.param, sizeof(request));
	REQUIRE(request.result <= 0);
	REQUIRE(message.len_param == sizeof(request) || request.result == -EPROTO);
	REQUIRE(reply.num_fds == (request.result == 0 && request.type == RDMAPMD_REQUEST_ATTACH
					  ? RDMAPMD_ATTACH_FDS
					  : 0));
	for (int i = 0; i < reply.num_fds; i++)
		REQUIRE(close(reply.fds[i]) == 0);
	check_regions();
	return 0;
}
