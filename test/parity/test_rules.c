/* SPDX-License-Identifier: BSD-3-Clause */

/* Each carelessly written rule that net_mlx5 takes, rdmapmd takes too. */

#include <stdio.h>
#include <string.h>

#include "pair.h"

#define RULES 4000
#define ITEM(name) RTE_FLOW_ITEM_TYPE_##name
#define PICK(...)                                        \
	__extension__({                                  \
		const uint64_t among_[] = {__VA_ARGS__}; \
		among_[random_below(RTE_DIM(among_))];   \
	})

static char told[512];

#define TELL(...) snprintf(strchr(told, 0), sizeof(told) - strlen(told), __VA_ARGS__)

/* Mostly what may follow the item before. */
static enum rte_flow_item_type
next_type(enum rte_flow_item_type before)
{
	if (random_below(12) == 0)
		return PICK(ITEM(VOID), ITEM(ETH), ITEM(VLAN), ITEM(IPV4), ITEM(UDP), ITEM(VXLAN));
	switch (before) {
	case ITEM(ETH):
	case ITEM(VLAN):
		return PICK(ITEM(VLAN), ITEM(IPV4), ITEM(IPV4), ITEM(IPV6), ITEM(END));
	case ITEM(IPV4):
	case ITEM(IPV6):
		return PICK(ITEM(UDP), ITEM(UDP), ITEM(TCP), ITEM(GRE), ITEM(ESP), ITEM(IPV4),
			    ITEM(END));
	case ITEM(UDP):
		return PICK(ITEM(VXLAN), ITEM(MPLS), ITEM(END));
	case ITEM(TCP):
	case ITEM(ESP):
		return ITEM(END);
	default:
		return PICK(ITEM(ETH), ITEM(ETH), ITEM(IPV4), ITEM(IPV6), ITEM(END));
	}
}

/* A spec, a mask and a range may each be missing, empty, or what the others are. */
static void
draw_pattern(struct rte_flow_item *items)
{
	static const uint64_t zeros[16];
	static uint64_t specs[MAX_TERMS][16];
	enum rte_flow_item_type before = ITEM(VOID);

	for (unsigned int i = 0; i < MAX_TERMS && (before = next_type(before)) != ITEM(END); i++) {
		unsigned int form = random_below(12);
		const char *name = "";

		items[i].type = before;
		memset(specs[i], 0, sizeof(specs[i]));
		/* The first bytes of most headers hold an address or a port. */
		*(uint8_t *)specs[i] = random_below(2) * 2;
		/* GRE's default mask would ask for protocol 0, and so for no frame. */
		items[i].spec = form < 5 && before != ITEM(GRE) ? specs[i] : NULL;
		items[i].mask = form == 1 || form == 5 ? zeros : NULL;
		items[i].last = form == 2 ? specs[i] : form == 3 ? (const void *)zeros : NULL;
		rte_flow_conv(RTE_FLOW_CONV_OP_ITEM_NAME_PTR, &name, sizeof(name),
			      (void *)(uintptr_t)before, NULL);
		TELL("%s(form %u, %u) ", name, form, *(uint8_t *)specs[i]);
	}
}

static void
draw_actions(struct rte_flow_action *actions)
{
	static const uint16_t queues[] = {1, 0, 1, 2, 3};
	static const uint8_t key[RSS_KEY_SIZE] = {1};
	static const struct rte_flow_action_count count = {.id = 7};
	static struct rte_flow_action_queue queue;
	static struct rte_flow_action_mark mark;
	static struct rte_flow_action_rss rss;
	const struct rte_flow_action any[] = {
		ACTION(QUEUE, &queue), ACTION(RSS, &rss),   ACTION(RSS, &rss),
		ACTION(DROP, NULL),    ACTION(MARK, &mark), ACTION(FLAG, NULL),
		ACTION(COUNT, &count), ACTION(COUNT, NULL), ACTION(VOID, NULL),
	};

	queue.index = random_below(5);
	mark.id = PICK(0, 1, 0xffffef, 0xfffff0);
	rss = (struct rte_flow_action_rss){.queue = queues, .queue_num = random_below(6)};
	rss.func = PICK(RTE_ETH_HASH_FUNCTION_DEFAULT, RTE_ETH_HASH_FUNCTION_TOEPLITZ);
	rss.level = PICK(0, 0, 1, 2);
	rss.types = PICK(0, RSS_ALL, RTE_ETH_RSS_IPV6, RTE_ETH_RSS_TCP, RTE_ETH_RSS_ESP,
			 RTE_ETH_RSS_IP | RTE_ETH_RSS_L3_SRC_ONLY,
			 port_info(ports[1]).flow_type_rss_offloads);
	rss.key_len = PICK(0, sizeof(key), sizeof(key));
	rss.key = random_below(8) != 0 && rss.key_len != 0 ? key : NULL;
	TELL("/ queue %u, mark %#x, RSS of level %u and types %#" PRIx64
	     " over %u, key %d of %u / actions",
	     queue.index, mark.id, rss.level, rss.types, rss.queue_num, rss.key != NULL,
	     rss.key_len);
	for (unsigned int i = random_between(1, 3); i > 0; i--) {
		unsigned int choice =
			i == 1 ? random_below(4) : random_between(4, RTE_DIM(any) - 1);

		*actions++ = any[choice];
		TELL(" %u", choice);
	}
}

static void
a_rule_that_net_mlx5_takes_is_taken(void **state __rte_unused)
{
	char reasons[4096] = "";
	unsigned int taken = 0;

	log_echo(false);
	open_both(rss_config(4, RSS_ALL));
	for (unsigned int i = 0; i < RULES; i++) {
		struct rte_flow_attr attr = {.ingress = 1, .priority = PICK(0, 1, 3, UINT32_MAX)};
		struct rte_flow_item items[MAX_TERMS + 1] = {0};
		struct rte_flow_action actions[4] = {0};
		struct rte_flow_error error = {0};

		snprintf(told, sizeof(told), "priority %d: ", (int)attr.priority);
		draw_pattern(items);
		draw_actions(actions);
		log_clear();
		if (rte_flow_create(ports[1]->id, &attr, items, actions, &error) == NULL)
			continue;
		taken++;
		if (rte_flow_create(ports[0]->id, &attr, items, actions, &error) == NULL &&
		    strstr(reasons, error.message) == NULL) {
			print_error("%s\n  is refused: %s\n", told, error.message);
			strlcat(reasons, error.message, sizeof(reasons));
		}
		assert_both_ok(rte_flow_flush(id, NULL));
	}
	assert_string_equal(reasons, "");
	assert_true(taken > RULES / 10);
}

HARNESS_MAIN(TEST(a_rule_that_net_mlx5_takes_is_taken))
