/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every devarg of net_mlx5, from DPDK 22.11 to 26.07, is honoured, ignored without harm, or
 * refused, and means the same on a vdev, on -a and in RDMAPMD_PORTS. The keys are those of
 * drivers/net/mlx5/mlx5.c and drivers/common/mlx5/mlx5_common.c.
 */

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "page.h"
#include "pair.h"

#define PACKETS 16
#define LENGTH 200

/* What can be measured of a port. */
enum effect {
	RX_VECTORS,
	TX_VECTORS,
	COMPRESSED,
	PADDED,
	IN_STRIDES,
	STRIDE_SIZE,
	RX_DESCRIPTOR_BYTES,
	BUFFER_READS,
	TX_DESCRIPTORS,
	TX_DESCRIPTOR_BYTES,
	PINNED,
	UNCACHED_DOORBELL,
	LACP_FRAMES,
	EFFECTS
};

struct row {
	const char *devarg;
	enum {
		HONOURED,
		IGNORED,
		REFUSED,
		INVALID /* A value that net_mlx5 refuses too. */
	} verdict;
	/* An honoured devarg moves its effect this way from where the base alone leaves it. */
	const char *base;
	enum effect effect;
	int direction;
};

#define RAISES(devarg, base, effect) {devarg, HONOURED, base, effect, 1}
#define LOWERS(devarg, base, effect) {devarg, HONOURED, base, effect, -1}
#define KEEPS(devarg, base, effect) {devarg, HONOURED, base, effect, 0}

static const struct row rows[] = {
	LOWERS("rx_vec_en=0", "", RX_VECTORS),
	KEEPS("rx_vec_en=2", "", RX_VECTORS),
	LOWERS("tx_vec_en=0", "", TX_VECTORS),
	LOWERS("rxq_cqe_comp_en=0", "", COMPRESSED),
	KEEPS("rxq_cqe_comp_en=2", "", COMPRESSED),
	KEEPS("rxq_cqe_comp_en=4", "", COMPRESSED),
	KEEPS("rxq_cqe_comp_en=0x81", "", COMPRESSED),
	{"rxq_cqe_comp_en=5", INVALID},
	RAISES("rxq_pkt_pad_en=1", "", PADDED),
	RAISES("mprq_en=1", "rxqs_min_mprq=1", IN_STRIDES),
	RAISES("mprq_en=2", "rxqs_min_mprq=1", IN_STRIDES),
	KEEPS("mprq_en=1,mprq_en=0", "rxqs_min_mprq=1", IN_STRIDES),
	{"mprq_en=-1", INVALID},
	{"mprq_en=", INVALID},
	RAISES("rxqs_min_mprq=1", "mprq_en=1", IN_STRIDES),
	LOWERS("mprq_max_memcpy_len=100000", STRIDING, IN_STRIDES),
	LOWERS("mprq_log_stride_size=9", STRIDING, STRIDE_SIZE),
	KEEPS("mprq_log_stride_size=30", STRIDING, STRIDE_SIZE),
	RAISES("mprq_log_stride_num=3", STRIDING, RX_DESCRIPTOR_BYTES),
	KEEPS("mprq_log_stride_num=30", STRIDING, RX_DESCRIPTOR_BYTES),
	LOWERS("txqs_min_inline=0", "", BUFFER_READS),
	RAISES("txq_inline_max=0", INLINE, BUFFER_READS),
	KEEPS("txq_inline_max=5000", INLINE, BUFFER_READS),
	RAISES("txq_inline=0", INLINE, BUFFER_READS),
	RAISES("txq_inline_mpw=64", INLINE, BUFFER_READS),
	KEEPS("txq_inline_mpw=5000", INLINE, BUFFER_READS),
	RAISES("txq_max_inline_len=64", INLINE, BUFFER_READS),
	RAISES("txq_inline_min=128", "txq_mpw_en=0", TX_DESCRIPTOR_BYTES),
	RAISES("txq_mpw_en=0", "", TX_DESCRIPTORS),
	RAISES("mr_mempool_reg_en=0", "", PINNED),
	RAISES("sq_db_nc=1", "sq_db_nc=0", UNCACHED_DOORBELL),
	RAISES("tx_db_nc=1", "tx_db_nc=0", UNCACHED_DOORBELL),
	{"sq_db_nc=3", INVALID},
	/* Newer DPDKs refuse to hot-plug a device whose devargs have 128 bytes or more. */
	{"allow_duplicate_pattern=1,decap_en=0,delay_drop=1,dv_esw_en=0,dv_flow_en=0", IGNORED},
	{"dv_xmeta_en=1,fdb_def_rule_en=0,hp_buf_log_sz=14,l3_vxlan_en=1,lro_timeout_usec=32",
	 IGNORED},
	{"max_dump_files_num=1,mr_ext_memseg_en=0,reclaim_mem_mode=1,class=eth", IGNORED},
	{"probe_opt_en=1,repr_matching_en=0,service_core=0,svc_cycle_time=100,sys_mem_en=1",
	 IGNORED},
	{"tx_burst_bound=4096,tx_skew=-5,tx_typical_pkt_sz=512,txq_mem_algn=0", IGNORED},
	{"txq_mpw_hdr_dseg_en=1,txqs_max_vec=4,vf_nl_en=0", IGNORED},
	{"dv_flow_en=2", IGNORED},
	{"dv_flow_en=3", INVALID},
	{"dv_xmeta_en=5", INVALID},
	{"reclaim_mem_mode=3", INVALID},
	{"no_such_key=1", INVALID},
	{"class=eth:regex", REFUSED},
	{"class=vdpa", REFUSED},
	{"cmd_fd=9", REFUSED},
	{"pd_handle=1", REFUSED},
	{"representor=0", REFUSED},
	{"tx_pp=500", REFUSED},
};

/* For the model of a kernel bond. */
static const struct row bond_rows[] = {
	RAISES("lacp_by_user=1", "", LACP_FRAMES),
};

static bool uncached_doorbell;

/* A driver tells libmlx5 how to map doorbells through the environment. */
int
setenv(const char *name, const char *value, int overwrite)
{
	__typeof__(setenv) *next = dlsym(RTLD_NEXT, "setenv");

	if (strcmp(name, "MLX5_SHUT_UP_BF") == 0)
		uncached_doorbell = strcmp(value, "0") != 0;
	return next(name, value, overwrite);
}

static void
measure_reception(struct port *port, int64_t effects[EFFECTS])
{
	static const struct rte_ether_addr slow_protocols = {{1, 0x80, 0xc2, 0, 0, 2}};
	struct rte_mbuf *packets[PACKETS];
	struct rte_eth_burst_mode mode;

	wire_inject_numbered(port, 0, PACKETS, LENGTH);
	assert_int_equal(port_receive(port, 0, packets, PACKETS), PACKETS);
	for (unsigned int i = 0; i < PACKETS; i++)
		assert_mbuf_numbered(packets[i], i, LENGTH);
	effects[PADDED] = *rte_pktmbuf_mtod_offset(packets[0], uint8_t *, LENGTH) != 0;
	effects[IN_STRIDES] = RTE_MBUF_HAS_EXTBUF(packets[0]) != 0;
	if (effects[IN_STRIDES])
		effects[STRIDE_SIZE] =
			rte_pktmbuf_mtod(packets[2], char *) - rte_pktmbuf_mtod(packets[1], char *);
	rte_pktmbuf_free_bulk(packets, PACKETS);
	effects[LACP_FRAMES] = offer(port, SHAPE(.destination = &slow_protocols,
						 .ether_type = RTE_ETHER_TYPE_SLOW))
				       .copies;
	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &mode));
	effects[RX_VECTORS] = strstr(mode.info, "Scalar") == NULL;
}

static void
measure_sending(struct port *port, int64_t effects[EFFECTS])
{
	struct rte_mbuf *packets[PACKETS];
	struct rte_eth_burst_mode mode;

	for (unsigned int i = 0; i < PACKETS; i++)
		packets[i] = mbuf_numbered(port->pool, i, LENGTH);
	port_send_all(port, 0, packets, PACKETS);
	for (unsigned int i = 0; i < PACKETS; i++)
		assert_wire_numbered(port, i, LENGTH);
	assert_ok(rte_eth_tx_burst_mode_get(port->id, 0, &mode));
	effects[TX_VECTORS] = strstr(mode.info, "Scalar") == NULL;
}

static void
clear_data(struct rte_mempool *pool __rte_unused, void *argument __rte_unused, void *mbuf,
	   unsigned int index __rte_unused)
{
	memset(((struct rte_mbuf *)mbuf)->buf_addr, 0, RTE_PKTMBUF_HEADROOM + LENGTH + 1);
}

/* Starts the port, passes some frames each way, and closes it. */
static void
measure(struct port *port, int64_t effects[EFFECTS])
{
	struct rdmapmd_sim_counters before = rdmapmd_sim_counters(port->nic), after;

	assert_string_equal(port_info(port).driver_name, "net_rdmapmd");
	port->pool = pool_create(320, 0);
	rte_mempool_obj_iter(port->pool, clear_data, NULL);
	port_configure(port);
	port_start(port);
	measure_reception(port, effects);
	if (!model_is("bond")) /* A bond chooses the wire itself. */
		measure_sending(port, effects);
	after = rdmapmd_sim_counters(port->nic);
	effects[COMPRESSED] = after.rx_compressed != before.rx_compressed;
	effects[RX_DESCRIPTOR_BYTES] = after.rx_descriptor_bytes - before.rx_descriptor_bytes;
	effects[BUFFER_READS] = after.tx_buffer_reads - before.tx_buffer_reads;
	effects[TX_DESCRIPTORS] = after.tx_descriptors - before.tx_descriptors;
	effects[TX_DESCRIPTOR_BYTES] = after.tx_descriptor_bytes - before.tx_descriptor_bytes;
	effects[PINNED] = rdmapmd_sim_pinned_bytes() >> 24;
	effects[UNCACHED_DOORBELL] = uncached_doorbell;
	port_close(port);
	pool_free(port->pool);
}

enum way {
	ON_A_VDEV,
	ON_A,
	IN_THE_VARIABLE
};

struct trial {
	const struct row *row;
	enum way way;
	unsigned int nic;
	char devargs[400];
	char name[128];
};

static void
the_devarg_means_what_the_table_says(void **state)
{
	const struct trial *trial = *state;
	const struct row *row = trial->row;
	int64_t with[EFFECTS] = {0}, without[EFFECTS] = {0};
	struct port *port;
	char key[32];

	log_echo(false);
	port = port_try_probe(&(struct port_config){
		.mlx5 = trial->way != ON_A_VDEV, /* As a program of net_mlx5's asks for it. */
		.nic = trial->nic,
		.devargs = trial->way == IN_THE_VARIABLE ? "" : trial->devargs,
	});
	if (row->verdict >= REFUSED) {
		assert_null(port);
		snprintf(key, sizeof(key), "%.*s", (int)strcspn(row->devarg, "="), row->devarg);
		/* The variable's mistakes may have been told as EAL started. */
		if (trial->way != IN_THE_VARIABLE)
			assert_logged(key);
		return;
	}
	if (port == NULL) {
		fail_msg("refused: %s", log_text());
		return;
	}
	measure(port, with);
	measure(port_probe(&(struct port_config){.nic = trial->nic, .devargs = row->base}),
		without);
	if (row->verdict == IGNORED)
		assert_memory_equal(with, without, sizeof(with));
	else
		assert_int_equal((with[row->effect] > without[row->effect]) -
					 (with[row->effect] < without[row->effect]),
				 row->direction);
}

static void
net_mlx5_refuses_the_invalid_values_and_takes_the_honoured(void **state __rte_unused)
{
	require_net_mlx5();
	log_echo(false);
	for (const struct row *row = rows; row < rows + RTE_DIM(rows); row++) {
		struct port *port;

		if (row->verdict != HONOURED && row->verdict != INVALID)
			continue;
		/* The bit for the enhanced layout came with 23.03. */
		if (strstr(row->devarg, "0x81") != NULL)
			continue;
		port = port_try_probe(
			&(struct port_config){.mlx5 = true, .nic = 1, .devargs = row->devarg});
		if ((port != NULL) != (row->verdict == HONOURED))
			fail_msg("net_mlx5 has another opinion of %s", row->devarg);
		if (port != NULL)
			port_close(port);
	}
}

static void
assert_listed(const struct row *row)
{
	static const char *const titles[] = {"Honoured", "Ignored", "Refused"};
	char quoted[40];

	for (const char *key = row->devarg; row->verdict != INVALID && key != NULL;
	     key = row->verdict == IGNORED ? strchr(key, ',') : NULL) {
		key += *key == ',';
		snprintf(quoted, sizeof(quoted), "`%.*s", (int)strcspn(key, "="), key);
		if (strstr(table_row("Devargs", titles[row->verdict]), quoted) == NULL)
			fail_msg("the manual does not list %s` as %s", quoted,
				 titles[row->verdict]);
	}
}

static void
the_manual_gives_each_key_the_same_verdict(void **state __rte_unused)
{
	for (unsigned int i = 0; i < RTE_DIM(rows); i++)
		assert_listed(&rows[i]);
	assert_listed(bond_rows);
}

static struct CMUnitTest
plan(struct trial *trial, const struct row *row, enum way way, unsigned int nic)
{
	static const char *const ways[] = {"on a vdev", "on -a", "in the variable"};
	struct CMUnitTest test = TEST_WITH(the_devarg_means_what_the_table_says, "", trial);
	const char *base = row->base ?: "";

	*trial = (struct trial){row, way, nic};
	snprintf(trial->devargs, sizeof(trial->devargs), "%s%s%s", base, *base ? "," : "",
		 row->devarg);
	snprintf(trial->name, sizeof(trial->name), "the_devarg_means_what_the_table_says[%.32s %s]",
		 row->devarg, ways[way]);
	test.name = trial->name;
	return test;
}

/* A process reads the variable once, so each value needs a process. Returns true if it fails. */
static bool
run_with(const char *variable, const struct CMUnitTest *tests, size_t count, int argc, char **argv)
{
	pid_t child = fork();
	int status = 0;

	if (child == 0) {
		setenv("RDMAPMD_PORTS", variable, 1);
		/* Each function is hot-plugged, which the driver would warn of. */
		harness_init((const char *[]){"--no-telemetry", "--log-level=*:critical", NULL});
		rte_log_set_level_pattern("pmd.net.rdmapmd", RTE_LOG_NOTICE);
		exit(harness_run(argc, argv, tests, count));
	}
	return waitpid(child, &status, 0) != child || status != 0;
}

int
main(int argc, char **argv)
{
	bool bond = model_is("bond"), failed = false;
	const struct row *table = bond ? bond_rows : rows;
	unsigned int count = bond ? RTE_DIM(bond_rows) : RTE_DIM(rows), planned = 0;
	unsigned int functions = bond ? 1 : 8; /* As meson.build asks of the model. */
	static struct CMUnitTest tests[2 * RTE_DIM(rows) + 2] = {
		TEST(net_mlx5_refuses_the_invalid_values_and_takes_the_honoured),
		TEST(the_manual_gives_each_key_the_same_verdict),
	};
	static struct trial trials[RTE_DIM(tests)];

	planned = bond ? 0 : 2;
	for (unsigned int i = 0; i < 2 * count; i++, planned++)
		tests[planned] = plan(&trials[planned], &table[i / 2], i % 2 ? ON_A : ON_A_VDEV, 0);
	failed |= run_with("af:00.0", tests, planned, argc, argv);
	for (unsigned int first = 0; first < count; first += planned) {
		char variable[2048] = "";

		planned = RTE_MIN(count - first, functions);
		for (unsigned int nic = 0; nic < planned; nic++) {
			tests[nic] = plan(&trials[nic], &table[first + nic], IN_THE_VARIABLE, nic);
			snprintf(strchr(variable, 0), sizeof(variable) - strlen(variable),
				 "af:00.%u,%s;", nic, trials[nic].devargs);
		}
		failed |= run_with(variable, tests, planned, argc, argv);
	}
	return failed;
}
