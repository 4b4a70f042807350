/* SPDX-License-Identifier: BSD-3-Clause */

/* The regions and the tables, as this process's telemetry socket and the private dump show them. */

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <jansson.h>
#include <rte_pmd_rdmapmd.h>

#include "budget.h"

static int client;
static json_t *last_reply;

static json_t *
read_reply(void)
{
	static char text[32768];
	ssize_t length = recv(client, text, sizeof(text), 0);

	json_decref(last_reply);
	last_reply = length > 0 ? json_loadb(text, length, 0, NULL) : NULL;
	return last_reply;
}

/* The result lasts until the next question. */
static json_t *
ask(const char *question)
{
	assert_int_equal(send(client, question, strlen(question), 0), strlen(question));
	assert_non_null(read_reply());
	return json_object_iter_value(json_object_iter(last_reply));
}

static uint64_t
number(const json_t *object, const char *key)
{
	assert_true(json_is_integer(json_object_get(object, key)));
	return json_integer_value(json_object_get(object, key));
}

static const json_t *
assert_entry(const json_t *reply, const char *key, const char *pool, unsigned int slot)
{
	const json_t *entry = json_object_get(reply, key);
	struct rdmapmd_sim_region region;

	assert_non_null(entry);
	assert_int_equal(regions_covering(chunk_address(slot, 0), &region), 1);
	assert_string_equal(json_string_value(json_object_get(entry, "pool")), pool);
	assert_int_equal(number(entry, "start"), region.address);
	assert_int_equal(number(entry, "end"), region.address + region.length);
	assert_int_equal(number(entry, "lkey"), region.lkey);
	return entry;
}

static struct port *
open_and_send_from(unsigned int pools)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 2, 2);

	assert_int_equal(port->id, 0);
	for (unsigned int slot = 0; slot < pools; slot++)
		port_send(port, 1, mbuf_numbered(pool_map(slot, 1, 0), 0, 300));
	return port;
}

static void
regions_are_listed_oldest_first_with_their_references(void **state __rte_unused)
{
	struct port *port = open_and_send_from(2);
	const json_t *reply, *entry;

	assert_ok(rte_pmd_rdmapmd_register_mempool(port->id, rte_mempool_lookup("slot1"), 0));
	reply = ask("/rdmapmd/regions,0");
	assert_int_equal(number(reply, "count"), RX_CHUNKS + 2);
	assert_int_equal(number(reply, "pinned_bytes"), RX_BYTES + 2 * CHUNK_BYTES);
	entry = assert_entry(reply, "0", port->pool->name, RX_SLOT);
	assert_int_equal(number(entry, "references"), 1);
	assert_int_equal(number(entry, "writable"), 1);
	entry = assert_entry(reply, "2", "slot0", 0);
	assert_int_equal(number(entry, "references"), 0);
	assert_int_equal(number(entry, "writable"), 0);
	assert_int_equal(number(assert_entry(reply, "3", "slot1", 1), "references"), 1);
}

static void
a_long_list_of_regions_comes_in_pages(void **state __rte_unused)
{
	const json_t *reply;

	open_and_send_from(100);
	reply = ask("/rdmapmd/regions,0");
	assert_int_equal(number(reply, "count"), RX_CHUNKS + 100);
	assert_entry(reply, "63", "slot61", 61);
	assert_null(json_object_get(reply, "64"));
	reply = ask("/rdmapmd/regions,0,64");
	assert_entry(reply, "64", "slot62", 62);
	assert_entry(reply, "101", "slot99", 99);
}

static void
a_table_is_listed_oldest_first(void **state __rte_unused)
{
	const json_t *reply;

	open_and_send_from(3);
	assert_int_equal(number(ask("/rdmapmd/mp2mr,0,0"), "count"), 0);
	reply = ask("/rdmapmd/mp2mr,0,1");
	assert_int_equal(number(reply, "count"), 2);
	assert_entry(reply, "0", "slot1", 1);
	assert_entry(reply, "1", "slot2", 2);
}

static void
a_bad_question_gets_null(void **state __rte_unused)
{
	static const char *const questions[] = {
		"/rdmapmd/regions",	"/rdmapmd/regions,1",	"/rdmapmd/regions,x",
		"/rdmapmd/regions,-1",	"/rdmapmd/regions,0,x", "/rdmapmd/regions,65536",
		"/rdmapmd/mp2mr",	"/rdmapmd/mp2mr,0,2",	"/rdmapmd/mp2mr,0,65536",
		"/rdmapmd/mp2mr,0,0,0",
	};
	struct port *port = open_and_send_from(0);

	for (unsigned int i = 0; i < RTE_DIM(questions); i++)
		if (!json_is_null(ask(questions[i])))
			fail_msg("%s was answered", questions[i]);
	port_close(port);
	assert_true(json_is_null(ask("/rdmapmd/regions,0")));
}

static void
a_queues_indices_follow_its_traffic(void **state __rte_unused)
{
	struct port *port = open_and_send_from(3);
	const json_t *reply = ask("/rdmapmd/queue,0,1");

	assert_int_equal(number(json_object_get(reply, "tx"), "mbufs_posted"), 3);
	assert_null(json_object_get(reply, "rx"));
	for (int i = 0; i < 3; i++)
		assert_wire_numbered(port, 0, 300);
	assert_traffic_flows(port);
	reply = json_object_get(ask("/rdmapmd/queue,0,0"), "rx");
	assert_int_equal(number(reply, "wqes_consumed"), port_stats(port).ipackets);
	assert_true(json_is_null(ask("/rdmapmd/queue,0,2")));
	assert_true(json_is_null(ask("/rdmapmd/queue,0,65536")));
}

static void
the_rules_in_force_come_in_pages(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.filtered = true});
	uint64_t before = number(ask("/rdmapmd/rules,0"), "count");
	unsigned int mentions = 0;

	for (uint8_t i = 0; i < 30; i++)
		assert_ok(rte_eth_dev_mac_addr_add(
			port->id, &(struct rte_ether_addr){{2, 0xab, 0xcd, 0, 0, i}}, 0));
	assert_int_equal(number(ask("/rdmapmd/rules,0"), "count"), before + 30);
	for (unsigned int i = 0; i < before + 30; i++) {
		char question[32];
		const json_t *pieces;

		snprintf(question, sizeof(question), "/rdmapmd/rules,0,%u", i);
		pieces = json_object_get(ask(question), strrchr(question, ',') + 1);
		assert_true(json_is_string(json_array_get(pieces, 0)));
		mentions += strcasestr(json_string_value(json_array_get(pieces, 0)), "02:ab:cd") !=
			    NULL;
	}
	assert_int_equal(mentions, 30);
}

static void
the_private_dump_shows_the_same(void **state __rte_unused)
{
	struct port *port = open_and_send_from(3);
	static char text[4096];
	FILE *file = fmemopen(text, sizeof(text), "w");

	assert_ok(rte_eth_dev_priv_dump(port->id, file));
	fclose(file);
	assert_non_null(strstr(text, "mlx5_0 port 1, interface sim0"));
	assert_non_null(strstr(text, "region slot0"));
	assert_non_null(strstr(text, "mbufs_posted 3"));
	assert_non_null(strstr(text, "wqes_consumed 0"));
	assert_non_null(strstr(text, "  rule "));
	assert_null(strstr(text, "mp2mr slot0"));
	assert_non_null(strstr(text, "mp2mr slot1"));
	assert_true(strstr(text, "mp2mr slot1") < strstr(text, "mp2mr slot2"));
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(regions_are_listed_oldest_first_with_their_references),
		TEST(a_long_list_of_regions_comes_in_pages),
		TEST(a_table_is_listed_oldest_first),
		TEST(a_bad_question_gets_null),
		TEST(a_queues_indices_follow_its_traffic),
		TEST(the_rules_in_force_come_in_pages),
		TEST(the_private_dump_shows_the_same),
	};
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	harness_init((const char *[]){"--telemetry", NULL});
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/dpdk_telemetry.v2",
		 rte_eal_get_runtime_dir());
	client = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	if (connect(client, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    read_reply() == NULL) {
		perror(address.sun_path);
		return EXIT_FAILURE;
	}
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
