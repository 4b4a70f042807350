/* SPDX-License-Identifier: BSD-3-Clause */

/* Devargs as people type them give the clean result, or a message that names the cause. */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>
#include <rte_log.h>

#include "os/number.h"
#include "port/args.h"

static char message[2048];
static struct rdmapmd_args args;

static int
parse(const char *text)
{
	FILE *log = fmemopen(message, sizeof(message), "w");
	int ret;

	message[0] = '\0';
	rte_openlog_stream(log);
	ret = rdmapmd_args_parse("vdev", text, NULL, &args);
	rte_openlog_stream(NULL);
	fclose(log);
	return ret;
}

static void
assert_same(const char *typed, const char *clean)
{
	struct rdmapmd_args expected;

	assert_int_equal(parse(clean), 0);
	expected = args;
	if (parse(typed) != 0 || message[0] != '\0')
		fail_msg("\"%s\" gives: %s", typed, message);
	assert_string_equal(args.selector.iface, expected.selector.iface);
	assert_string_equal(args.selector.pci, expected.selector.pci);
	assert_memory_equal(&args.mac, &expected.mac, sizeof(args.mac));
	assert_memory_equal(&args.claims.ip, &expected.claims.ip, sizeof(args.claims.ip));
	assert_int_equal(args.max_pinned, expected.max_pinned);
	assert_int_equal(args.mp2mr_size, expected.mp2mr_size);
}

static void
assert_refused(const char *typed, const char *words)
{
	if (parse(typed) != -EINVAL || strstr(message, words) == NULL)
		fail_msg("\"%s\" should be refused with \"%s\", but gives: %s", typed, words,
			 message);
}

static void
every_key_reaches_its_field(void **state __rte_unused)
{
	assert_int_equal(
		parse("ibdev=mlx5_3,port=2,mac=02:00:00:00:00:2a,mp2mr_size=64,"
		      "max_pinned=4096,mr_mempool_reg_en=0,rx_vec_en=0,txq_mpw_en=0,txq_inline_min="
		      "20,"
		      "txq_inline_mpw=21,txqs_min_inline=22,mprq_en=1,mprq_log_stride_num=9,"
		      "mprq_log_stride_size=7,mprq_max_memcpy_len=23,rxqs_min_mprq=24"),
		0);
	assert_string_equal(args.selector.ibdev, "mlx5_3");
	assert_int_equal(args.selector.port, 2);
	assert_int_equal(args.mac.addr_bytes[5], 42);
	assert_int_equal(args.mp2mr_size, 64);
	assert_int_equal(args.max_pinned, 4096);
	assert_int_equal(args.mr_mempool_reg_en, 0);
	assert_true(!args.rx_vec_en && args.tx_vec_en && !args.txq_mpw_en && args.rxq_cqe_comp_en);
	assert_int_equal(args.txq_inline_min, 20);
	assert_int_equal(args.txq_inline_mpw, 21);
	assert_int_equal(args.txqs_min_inline, 22);
	assert_true(args.mprq_en && args.mprq_log_stride_num == 9 &&
		    args.mprq_log_stride_size == 7);
	assert_int_equal(args.mprq_max_memcpy_len, 23);
	assert_int_equal(args.rxqs_min_mprq, 24);
}

static void
other_spellings_give_the_clean_result(void **state __rte_unused)
{
	assert_same(" iface = eth0 , mp2mr_size= 4 ", "iface=eth0,mp2mr_size=4");
	assert_same("iface=eth0,", "iface=eth0");
	assert_same("iface=eth0,,mp2mr_size=4", "iface=eth0,mp2mr_size=4");
	assert_same("iface=eth0,iface=eth0", "iface=eth0");
	assert_same("iface=a,mp2mr_size=0x10,mp2mr_size=16", "iface=a,mp2mr_size=16");
	assert_same("iface=a,mp2mr_size=010", "iface=a,mp2mr_size=10");
	assert_same("iface=a,mac=02:AB:CD:EF:00:01", "iface=a,mac=02:ab:cd:ef:00:01");
	assert_same("iface=a,max_pinned=2 GiB", "iface=a,max_pinned=2147483648");
	assert_same("iface=a,mac=02-00-00-00-0A-01", "iface=a,mac=02:00:00:00:0a:01");
	assert_same("iface=a,mac=0200.0000.0a01", "iface=a,mac=02:00:00:00:0a:01");
	assert_same("iface=a,mac=020000000A01", "iface=a,mac=02:00:00:00:0a:01");
	assert_same("iface=a,max_pinned=1.5G", "iface=a,max_pinned=1536M");
	assert_same("iface=a,ip=192.0.2.1/32,ip=192.0.2.1", "iface=a,ip=192.0.2.1");
	assert_same("iface=a,ip=[2001:DB8:0::1],ip=2001:db8::1/128", "iface=a,ip=2001:db8::1");
	assert_same("IFACE=eth0,Mp2mr_Size=4", "iface=eth0,mp2mr_size=4");
	assert_same("pci=AF:00.1", "pci=0000:af:00.1");
}

static void
net_mlx5s_keys_are_read_as_net_mlx5_reads_them(void **state __rte_unused)
{
	assert_int_equal(
		rdmapmd_args_parse("vdev",
				   "mprq_en=2,txq_inline=5,tx_db_nc=2,rx_vec_en=1,txq_inline_min="
				   "999,dv_flow_en=2",
				   "iface=a,rx_vec_en=0,rxq_cqe_comp_en=0x84,tx_skew=-40,class=eth",
				   &args),
		0);
	assert_int_equal(args.mprq_en, 1);
	assert_int_equal(args.txq_inline_max, 5);
	assert_int_equal(args.sq_db_nc, 2);
	assert_int_equal(args.rx_vec_en, 0);
	assert_int_equal(args.txq_inline_min, 192);
	assert_int_equal(args.rxq_cqe_comp_en, 4);
	assert_int_equal(args.tx_skew, -40);
	assert_refused("iface=a,rxq_cqe_comp_en=5", "from 0 to 4");
	assert_refused("iface=a,dv_flow_en=3", "from 0 to 2");
	assert_refused("iface=a,class=eth:crypto", "only net_mlx5");
	assert_int_equal(parse("iface=a,representor=[0,1]"), -ENOTSUP);
}

static void
port_ranges_that_meet_become_one(void **state __rte_unused)
{
	static const struct rdmapmd_port_range merged[] = {
		{0, 0}, {53, 53}, {100, 310}, {65535, 65535}};

	assert_int_equal(parse("iface=a,udp=300-310,udp=65535,udp=100 - 110,udp=53,udp=200,tcp=22,"
			       "udp=111-299,udp=53,udp=0"),
			 0);
	assert_int_equal(args.claims.udp.count, RTE_DIM(merged));
	assert_memory_equal(args.claims.udp.ranges, merged, sizeof(merged));
	assert_int_equal(args.claims.tcp.count, 1);
	assert_true(rdmapmd_args_share(&args));
}

static void
mistakes_are_named(void **state __rte_unused)
{
	assert_refused(NULL, "no port is named");
	assert_refused("eth0", "unknown devarg \"eth0\"");
	assert_refused("ifcae=eth0", "iface=<name>");
	assert_refused("iface", "iface has no value");
	assert_refused("iface=", "iface has no value");
	assert_refused("iface=a,=1", "unknown devarg");
	assert_refused("iface=a,iface=b", "iface is given twice");
	assert_refused("iface=a,pci=af:00.0", "more than one port");
	assert_refused("iface=a,port=1", "port= with ibdev=");
	assert_refused("iface=sixteen_letters_", "a shorter name");
	assert_refused("iface=a,udp=copy=0", "udp=copy=0 is invalid");
	assert_refused("ibdev=a,port=0", "from 1 to 65535");
	assert_refused("pci=af:00", "0000:af:00.0");
	assert_refused("iface=a,mac=01:00:5e:00:00:01", "unicast");
	assert_refused("iface=a,mac=00:00:00:00:00:00", "unicast");
	assert_refused("iface=a,mac=02:00:00:00:00", "02:00:00:00:00:01");
	assert_refused("iface=a,mp2mr_size=0", "from 1 to 64");
	assert_refused("iface=a,mp2mr_size=-1", "from 1 to 64");
	assert_refused("iface=a,mp2mr_size=4294967297", "from 1 to 64");
	assert_refused("iface=a,mp2mr_size=8x", "from 1 to 64");
	assert_refused("iface=a,rx_vec_en=yes", "from 0 to 1");
	assert_refused("iface=a,max_pinned=8192.5", "1.5G");
	assert_refused("iface=a,mac=02:00:00:00:00:011", "unicast");
	assert_refused("iface=a,ip=192.0.2.1/24", "no prefix");
	assert_refused("iface=a,ip=192.0.2", "192.0.2.1");
	assert_refused("iface=a,ip=0.0.0.0", "one address");
	assert_refused("iface=a,ip=[::1]:80", "one address");
	assert_refused("iface=a,udp=65536", "up to 65535");
	assert_refused("iface=a,udp=9-8", "5000-5010");
	assert_refused("iface=a,tcp=80-", "5000-5010");
	assert_refused("iface=a,tcp=http", "5000-5010");
	assert_refused("iface=a,udp=1,udp=3,udp=5,udp=7,udp=9,udp=11,udp=13,udp=15,udp=17,udp=19,"
		       "udp=21,udp=23,udp=25,udp=27,udp=29,udp=31,udp=33",
		       "at most 16");
	assert_refused("iface=a,driver_name=mlx5_pci", "net_mlx5 or net_rdmapmd");
	assert_refused("iface=a,max_pinned=512", "512M");
}

static void
sizes_are_binary_in_any_spelling(void **state __rte_unused)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} good[] = {
		{"0", 0},
		{"4096", 4096},
		{"0x1000", 4096},
		{"4096B", 4096},
		{"4k", 4096},
		{"4KB", 4096},
		{"512M", 1 << 29},
		{"512 MiB", 1 << 29},
		{"2g", 1ULL << 31},
		{"2G", 1ULL << 31},
		{"2gib", 1ULL << 31},
		{"1T", 1ULL << 40},
		{"1.5G", 3 << 29},
		{"0.001k", 1},
		{"0x1b", 27},
		{"16777215T", ~0ULL << 40},
	};
	static const char *const bad[] = {
		"",    "G",	 "-1",	  "+1",	       "1.G",
		"1.5", "0x1.8G", "1Gi b", "1GG",       "1X",
		"0x",  "1e9",	 "1Mbit", "16777216T", "18446744073709551616",
	};
	uint64_t bytes;

	for (unsigned int i = 0; i < RTE_DIM(good); i++)
		if (rdmapmd_parse_size(good[i].text, &bytes) != 0 || bytes != good[i].bytes)
			fail_msg("\"%s\" is misread", good[i].text);
	for (unsigned int i = 0; i < RTE_DIM(bad); i++)
		if (rdmapmd_parse_size(bad[i], &bytes) == 0)
			fail_msg("\"%s\" is accepted", bad[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_key_reaches_its_field),
		cmocka_unit_test(other_spellings_give_the_clean_result),
		cmocka_unit_test(net_mlx5s_keys_are_read_as_net_mlx5_reads_them),
		cmocka_unit_test(port_ranges_that_meet_become_one),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(sizes_are_binary_in_any_spelling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
