/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A change takes commands for the rules that it touches, however many others there are. The margin
 * is for the VLAN filter, which changes its method once on the way.
 */

#include "workloads.h"

#define FEW 40

static uint64_t
commands_for(const struct port *port, const struct workload *workload, unsigned int first,
	     unsigned int end)
{
	uint64_t before = rdmapmd_sim_counters(0).commands;

	for (unsigned int i = first; i < end; i++)
		workload->add(port, i);
	return rdmapmd_sim_counters(0).commands - before;
}

static void
ten_times_the_calls_take_about_ten_times_the_commands(void **state __rte_unused)
{
	for (unsigned int i = 0; i < RTE_DIM(workloads); i++) {
		struct port *port = workload_port(&workloads[i]);
		uint64_t few = commands_for(port, &workloads[i], 0, FEW);
		uint64_t many = few + commands_for(port, &workloads[i], FEW, 10 * FEW);

		if (few < FEW || many > 20 * few)
			fail_msg("%s: %" PRIu64 " commands, and then %" PRIu64, workloads[i].name,
				 few, many);
		port_close(port);
	}
}

/* Each rule overlaps all others, so the NIC's order must be theirs, whatever masks they share. */
static void
copies_stay_in_order_as_rules_of_many_masks_come_and_go(void **state __rte_unused)
{
	struct port *port = workload_port(&(struct workload){.devargs = "copy=1"});
	struct rte_flow *flows[4][8] = {0};

	for (unsigned int round = 0; round < 300; round++) {
		unsigned int priority = random_below(4), bit = random_below(8);
		struct rte_flow **flow = &flows[priority][bit];

		if (*flow != NULL)
			rule_remove(port, *flow);
		*flow = *flow != NULL
				? NULL
				: rule_add(port, RULE({ANY(IPV4), UDP_TO(ALL, 1 << bit)},
						      {MARK(1 + priority), QUEUE(1)}, priority));
		for (unsigned int probe = 0; probe < 4; probe++) {
			unsigned int first = 1 << random_below(8);
			unsigned int bits = first | 1 << random_below(8), mark = 0;
			struct fate fate = offer(port, FOR_PORT(bits));

			for (unsigned int at = 32; at-- != 0;)
				if (flows[at / 8][at % 8] != NULL && (bits >> at % 8 & 1))
					mark = 1 + at / 8;
			assert_int_equal(fate.copies, 1);
			assert_int_equal(fate.last.mark, mark);
		}
	}
}

HARNESS_MAIN(TEST(ten_times_the_calls_take_about_ten_times_the_commands),
	     TEST(copies_stay_in_order_as_rules_of_many_masks_come_and_go))
