/* SPDX-License-Identifier: BSD-3-Clause */

/* Strides that one process receives and another frees. Each has the driver at its own address. */

#include <rte_malloc.h>

#include "remote.h"

#define COUNT 50
#define LENGTH 1000

/* Returns how many of the packets have a stride attached. */
static long
receive_into(long array)
{
	struct rte_mbuf **packets = (struct rte_mbuf **)array;
	long attached = 0;

	for (uint16_t got = 0; got < COUNT;)
		got += rte_eth_rx_burst(0, 0, &packets[got], COUNT - got);
	for (unsigned int i = 0; i < COUNT; i++)
		attached += RTE_MBUF_HAS_EXTBUF(packets[i]) != 0;
	return attached;
}

static long
free_all(long array)
{
	rte_pktmbuf_free_bulk((struct rte_mbuf **)array, COUNT);
	return 0;
}

static void
a_stride_can_be_freed_in_any_process(void **state __rte_unused)
{
	struct port *port =
		port_open(&(struct port_config){.devargs = "mprq_en=1,rxqs_min_mprq=1"});
	struct rte_mbuf **packets = rte_calloc(NULL, COUNT, sizeof(*packets), 0);
	struct remote *remote = remote_start();

	/* Several times the queue's 1,024 strides, so each must have come back to be lent again. */
	for (uint32_t round = 0; round < 64; round++) {
		bool there = round % 2 != 0;

		assert_int_equal(wire_inject_numbered(port, round, COUNT, LENGTH), COUNT);
		assert_int_equal(there ? remote_call(remote, receive_into, (long)packets)
				       : receive_into((long)packets),
				 COUNT);
		for (uint32_t i = 0; i < COUNT; i++)
			assert_mbuf_numbered(packets[i], round + i, LENGTH);
		if (round == 63)
			remote_quit(remote);
		if (there)
			free_all((long)packets);
		else
			remote_call(remote, free_all, (long)packets);
	}
	rte_free(packets);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {REMOTE_TEST(a_stride_can_be_freed_in_any_process)};

	remote_init(argc, argv);
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
