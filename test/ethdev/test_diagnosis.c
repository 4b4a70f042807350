/* SPDX-License-Identifier: BSD-3-Clause */

/* What an operator sees of a fault: counters by cause, the debug log and the trace. */

#include <stdlib.h>

#include <infiniband/mlx5dv.h>
#include <rte_trace.h>

#include "harness.h"

static char trace_dir[] = "/tmp/rdmapmd-trace.XXXXXX";

static struct port *
open_and_drop_a_runt(void)
{
	struct port *port = port_open(&(struct port_config){0});

	port_send(port, 0, mbuf_from(port->pool, "runt", 4));
	return port;
}

static void
a_drop_is_counted_under_its_cause_alone(void **state __rte_unused)
{
	struct port *port = open_and_drop_a_runt();

	assert_int_equal(port_stats(port).oerrors, 1);
	assert_int_equal(port_xstat(port, "tx_too_short_errors"), 1);
	assert_int_equal(port_xstat(port, "tx_too_long_errors"), 0);
	assert_int_equal(port_xstat(port, "tx_queue_resets"), 0);
}

static void
resets_are_counted_for_each_direction(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_mbuf *packet;

	rdmapmd_sim_fail_tx(0, 0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	port_send(port, 0, mbuf_numbered(port->pool, 0, 60));
	port_reclaim(port, 0);
	assert_traffic_flows(port);
	assert_int_equal(port_xstat(port, "tx_reset_dropped_packets"), 1);
	assert_int_equal(port_xstat(port, "tx_queue_resets"), 1);
	assert_int_equal(port_xstat(port, "rx_queue_resets"), 0);

	rdmapmd_sim_fail_rx(0, 0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	wire_inject_numbered(port, 0, 1, 60);
	assert_int_equal(port_receive(port, 0, &packet, 1), 0);
	assert_int_equal(port_receive(port, 0, &packet, 1), 0);
	assert_traffic_flows(port);
	assert_int_equal(port_xstat(port, "rx_completion_errors"), 1);
	assert_int_equal(port_xstat(port, "rx_queue_resets"), 1);
}

static void
a_count_outlives_its_queue_until_it_is_reset(void **state __rte_unused)
{
	struct port *port = open_and_drop_a_runt();

	port_stop(port);
	port_configure(port);
	port_start(port);
	port_send(port, 0, mbuf_from(port->pool, "runt", 4));
	assert_int_equal(port_xstat(port, "tx_too_short_errors"), 2);
	assert_ok(rte_eth_xstats_reset(port->id));
	assert_int_equal(port_xstat(port, "tx_too_short_errors"), 0);
	port_send(port, 0, mbuf_from(port->pool, "runt", 4));
	assert_int_equal(port_xstat(port, "tx_too_short_errors"), 1);
}

static void
the_debug_log_names_each_kind_of_verbs_object(void **state __rte_unused)
{
	static const char *const kinds[] = {"opened mlx5_0",	"created CQ",	 "created RQ",
					    "created send QP",	"created a TIR", "MR 0x",
					    "closed the device"};

	log_echo(false);
	rte_log_set_global_level(RTE_LOG_DEBUG);
	rte_log_set_level_pattern("pmd.net.rdmapmd", RTE_LOG_DEBUG);
	port_close(port_open(&(struct port_config){0}));
	rte_log_set_global_level(RTE_LOG_WARNING);
	for (size_t i = 0; i < RTE_DIM(kinds); i++)
		assert_logged(kinds[i]);
}

/* How many times the saved trace holds the text or, for "", how many bytes it has. */
static long
trace_count(const char *text)
{
	char command[256];
	char answer[32] = "";
	FILE *output;

	assert_ok(rte_trace_save());
	snprintf(command, sizeof(command), "cat %s/*/channel* | %s%s", trace_dir,
		 *text != '\0' ? "grep -ac " : "wc -c", text);
	output = popen(command, "r");
	assert_non_null(fgets(answer, sizeof(answer), output));
	pclose(output);
	return strtol(answer, NULL, 10);
}

static void
control_calls_and_upcalls_are_traced(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	assert_int_equal(trace_count("allmulticast_enable"), 0);
	assert_ok(rte_eth_allmulticast_enable(port->id));
	assert_int_equal(trace_count("allmulticast_enable"), 1);
	assert_int_not_equal(trace_count("reset_txq"), 0);
}

static void
bursts_are_traced_only_in_a_build_for_it(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	long before = trace_count("");

	assert_int_equal(rte_trace_pattern("pmd.net.rdmapmd.?x_doorbell", true), 1);
	port_send(port, 0, mbuf_numbered(port->pool, 0, 60));
	assert_int_equal(trace_count("") > before, TRACE_BURSTS);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_drop_is_counted_under_its_cause_alone),
		TEST(resets_are_counted_for_each_direction),
		TEST(a_count_outlives_its_queue_until_it_is_reset),
		TEST(the_debug_log_names_each_kind_of_verbs_object),
		TEST(control_calls_and_upcalls_are_traced),
		TEST(bursts_are_traced_only_in_a_build_for_it),
	};
	char command[sizeof(trace_dir) + sizeof("rm -r ")];
	int ret;

	assert_non_null(mkdtemp(trace_dir));
	harness_init((const char *[]){"--no-telemetry", "--trace=rdmapmd.op",
				      "--trace=rdmapmd.upcall", "--trace-dir", trace_dir, NULL});
	ret = harness_run(argc, argv, tests, RTE_DIM(tests));
	snprintf(command, sizeof(command), "rm -r %s", trace_dir);
	run_command(command);
	return ret;
}
