/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Both drivers run the same careless programs. After each call they must have answered alike, and
 * must treat frames alike, but for what doc/switching.md lists. Once they part, for instance
 * because only rdmapmd takes a call, rdmapmd goes on alone, with failing allocations: whatever it
 * refuses, every burst and later call must be safe.
 *
 * RDMAPMD_SEQUENCES sets the number of programs. Each has the next seed from RDMAPMD_SEED on.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocations.h"
#include "program.h"

#define SEQUENCES 120
#define STEPS 30

static struct run runs[DRIVERS];
static struct run *const ours = &runs[0], *const theirs = &runs[1];
static bool parted;
static char story[1 << 16];
static unsigned int compared, findings;

#define RECORD(...) snprintf(strchr(story, 0), sizeof(story) - strlen(story), __VA_ARGS__)

/* Tells the whole story only the first time that a call differs in this way. */
static void
report(const char *what, const char *our_result, const char *their_result)
{
	static char known[1 << 14];
	char kind[256];

	snprintf(kind, sizeof(kind), "<%.*s: %.8s %.3s %.3s>", (int)strcspn(ours->call, " "),
		 ours->call, what, our_result, their_result);
	if (strstr(known, kind) == NULL) {
		snprintf(strchr(known, 0), sizeof(known) - strlen(known), "%s", kind);
		fprintf(stderr, "\n%sDIFFERENT: %s\n  rdmapmd:  %s\n  net_mlx5: %s\n", story, what,
			our_result, their_result);
	}
	findings++;
	parted = true;
}

static void
compare_results(int our_result, int their_result)
{
	char texts[DRIVERS][64];

	if (their_result == SPARED || (their_result < 0 && our_result == 0)) {
		parted = our_result == 0 && listed("A call that net_mlx5 refuses");
		return;
	}
	if (our_result == their_result ||
	    (our_result < 0 && their_result < 0 && listed("A call that both refuse")))
		return;
	snprintf(texts[0], sizeof(texts[0]), "%d", our_result);
	snprintf(texts[1], sizeof(texts[1]), "%d", their_result);
	report("result", texts[0], texts[1]);
}

static void
compare_views(void)
{
	static struct view views[DRIVERS];

	theirs->seed = ours->seed;
	memcpy(ours->longest, theirs->longest, sizeof(ours->longest));
	look(theirs, &views[1], false);
	look(ours, &views[0], false);
	for (unsigned int i = 0; i < views[0].count && !parted; i++)
		if (strcmp(views[0].lines[i].seen, views[1].lines[i].seen) != 0)
			report(views[0].lines[i].what, views[0].lines[i].seen,
			       views[1].lines[i].seen);
	compared++;
}

static void
step(call_fn *call)
{
	int their_result = SPARED, our_result;

	log_clear();
	theirs->seed = ours->seed;
	if (!parted)
		their_result = call(theirs);
	else if (random_below(4) == 0)
		allocations_fail(random_below(3));
	our_result = call(ours);
	allocations_disarm();
	RECORD("  %s: %d%s\n", ours->call, our_result, parted ? " (alone)" : "");
	if (!parted)
		compare_results(our_result, their_result);
	if (!parted && ours->named_no_mtu && listed("A configuration names no MTU"))
		set_interface_mtu(1, interface_mtu(0));
	ours->named_no_mtu = false;
	if (ours->listed_a_vlan &&
	    !(rte_eth_dev_get_vlan_offload(ours->port->id) & RTE_ETH_VLAN_FILTER_OFFLOAD))
		parted = listed("The VLAN filter is switched off");
	if (!parted)
		compare_views();
	else
		look(ours, &(struct view){0}, true);
}

static uint16_t next_queue;

static int
set_up_next_rx_queue(struct run *run)
{
	return set_up_rx_queue(run, next_queue);
}

static int
set_up_next_tx_queue(struct run *run)
{
	return set_up_tx_queue(run, next_queue);
}

/* Now and then a queue is forgotten. */
static void
bring_up(void)
{
	step(stop_port);
	step(configure);
	for (next_queue = 0; next_queue < ours->rx_queues; next_queue++)
		if (draw(ours, 40) != 0)
			step(set_up_next_rx_queue);
	for (next_queue = 0; next_queue < ours->tx_queues; next_queue++)
		if (draw(ours, 40) != 0)
			step(set_up_next_tx_queue);
	step(start);
}

static void
plug(struct run *run, const char *devargs)
{
	struct rte_ether_addr own = addresses[0];
	unsigned int nic = run - runs;

	memset(&run->started, 0, sizeof(*run) - offsetof(struct run, started));
	run->port = port_probe(&(struct port_config){
		.mlx5 = run == theirs, .nic = nic, .devargs = devargs, .pool = run->rx_pools[0]});
	assert_ok(rte_eth_dev_default_mac_addr_set(run->port->id, &own));
}

static void
unplug(struct run *run)
{
	struct rte_eth_fc_conf pause = {.mode = RTE_ETH_FC_FULL};

	assert_ok(rte_eth_dev_set_link_up(run->port->id));
	assert_ok(rte_eth_dev_flow_ctrl_set(run->port->id, &pause));
	port_close(run->port);
	set_interface_mtu(run - runs, RTE_ETHER_MTU);
}

static void
assert_port_still_works(struct port *port)
{
	struct rte_flow_error error;

	port_stop(port);
	assert_ok(rte_flow_flush(port->id, &error));
	assert_ok(rte_flow_isolate(port->id, 0, &error));
	assert_ok(rte_eth_dev_set_link_up(port->id));
	set_interface_mtu(port->nic, RTE_ETHER_MTU);
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
}

static void
run_program(uint64_t seed)
{
	static const char *const variants[] = {"", "", SCALAR, INLINE};

	snprintf(story, sizeof(story), "RDMAPMD_SEED=%" PRIu64 " RDMAPMD_SEQUENCES=1\n", seed);
	parted = !IS_REFERENCE_RELEASE;
	ours->seed = seed;
	plug(ours, variants[draw(ours, RTE_DIM(variants))]);
	plug(theirs, "rx_vec_en=0");
	for (unsigned int i = 0; i < STEPS; i++)
		if (draw(ours, ours->started ? 16 : 3) == 0)
			bring_up();
		else
			step(any_call);
	assert_port_still_works(ours->port);
	unplug(ours);
	unplug(theirs);
	*story = '\0';
}

static void
careless_programs_fare_alike(void **state __rte_unused)
{
	unsigned long sequences = strtoul(getenv("RDMAPMD_SEQUENCES") ?: "0", NULL, 0) ?: SEQUENCES;

	require_net_mlx5();
	log_echo(false);
	for (unsigned int i = 0; i < DRIVERS; i++) {
		/* Odd sizes: net_mlx5 receives nothing if its rings take a pool's last mbuf. */
		runs[i].rx_pools[0] = pool_create(3001, 0);
		runs[i].rx_pools[1] = pool_create(3001, 1518);
		runs[i].rx_pools[2] = pool_create(1101, 9216);
		runs[i].tx_pool = pool_create(512, 9216);
	}
	for (unsigned long i = 0; i < sequences; i++)
		run_program(test_seed() + i);
	/* net_mlx5 leaks mbufs when a start fails. */
	for (unsigned int i = 0; i < RX_POOLS; i++) {
		pool_disown(theirs->rx_pools[i]);
		rte_mempool_free(theirs->rx_pools[i]);
	}
	print_message("%u calls compared\n", compared);
	assert_int_equal(findings, 0);
	assert_true(!IS_REFERENCE_RELEASE || compared > sequences * 10);
}

/* After a crash or a failed assertion. */
static int
tell_story(void **state)
{
	allocations_disarm();
	fputs(story, stderr);
	return harness_teardown(state);
}

HARNESS_MAIN(cmocka_unit_test_setup_teardown(careless_programs_fare_alike, harness_setup,
					     tell_story))
