/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * transcript FIRST_SEED ROUNDS: makes and destroys random rules, injects random frames, and prints
 * every answer and every completion. Both front ends must print the same.
 */

#include <stdio.h>

#include "draw.h"

#define RECEIVERS 4
#define MAX_RULES 8
#define CHANGES 14
#define FRAMES_PER_CHANGE 6
#define TAG_MASK 0xffffff

static struct receiver receivers[RECEIVERS];
static struct {
	struct ibv_flow *flow;
	struct mlx5dv_flow_matcher *matcher;
} rules[MAX_RULES];

static void
print_bytes(const char *name, const void *bytes, size_t length)
{
	while (length > 1 && ((const uint8_t *)bytes)[length - 1] == 0)
		length--;
	printf(" %s=", name);
	for (size_t i = 0; i < length; i++)
		printf("%02x", ((const uint8_t *)bytes)[i]);
}

static void
make_receivers(void)
{
	const uint64_t ipv4 = IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4;
	const uint32_t tunnels = MLX5DV_QP_CREATE_TUNNEL_OFFLOADS;
	const struct receiver_options options[RECEIVERS] = {
		{.wq_flags = IBV_WQ_FLAGS_CVLAN_STRIPPING},
		{.hash_fields = ipv4 | IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP},
		{.hash_fields = IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_PORT_TCP,
		 .qp_flags = tunnels,
		 .wq_flags = IBV_WQ_FLAGS_SCATTER_FCS},
		{.hash_fields = ipv4 | IBV_RX_HASH_INNER, .qp_flags = tunnels},
	};

	for (unsigned int i = 0; i < RECEIVERS; i++) {
		receivers[i] = make_receiver(&nic, options[i]);
		post_buffers(&receivers[i], receivers[i].ring.wqe_cnt);
	}
}

static struct ibv_flow *
add_verbs_rule(struct ibv_qp *qp)
{
	union verbs_rule rule;

	draw_verbs_rule(&rule);
	printf(" type=%u priority=%u flags=%u", rule.attributes.type, rule.attributes.priority,
	       rule.attributes.flags);
	print_bytes("specs", &rule.attributes + 1, rule.attributes.size - sizeof(rule.attributes));
	return ibv_create_flow(qp, &rule.attributes);
}

static struct ibv_flow *
add_matcher_rule(struct ibv_qp *qp, struct mlx5dv_flow_matcher **matcher)
{
	union {
		struct mlx5dv_flow_match_parameters parameters;
		uint8_t room[sizeof(size_t) + MATCH_BYTES];
	} match = {.parameters.match_sz = MATCH_BYTES};
	struct matcher_rule rule;

	draw_matcher_rule(&rule);
	printf(" matcher priority=%u fate=%u tag=%u", rule.priority, rule.fate, rule.tag);
	print_bytes("mask", rule.mask, MATCH_BYTES);
	print_bytes("value", rule.value, MATCH_BYTES);
	memcpy(match.room + sizeof(size_t), rule.mask, MATCH_BYTES);
	*matcher = mlx5dv_create_flow_matcher(
		nic.context, &(struct mlx5dv_flow_matcher_attr){.type = IBV_FLOW_ATTR_NORMAL,
								.priority = rule.priority,
								.match_criteria_enable = 1,
								.match_mask = &match.parameters});
	if (*matcher == NULL)
		return NULL;

	struct mlx5dv_flow_action_attr actions[] = {
		{.type = rule.fate, .qp = qp},
		{.type = MLX5DV_FLOW_ACTION_TAG, .tag_value = rule.tag},
	};

	memcpy(match.room + sizeof(size_t), rule.value, MATCH_BYTES);
	return mlx5dv_create_flow(*matcher, &match.parameters, rule.tag != 0 ? 2 : 1, actions);
}

static void
remove_rule(unsigned int slot)
{
	if (rules[slot].flow != NULL)
		assert_int_equal(ibv_destroy_flow(rules[slot].flow), 0);
	if (rules[slot].matcher != NULL)
		assert_int_equal(mlx5dv_destroy_flow_matcher(rules[slot].matcher), 0);
	memset(&rules[slot], 0, sizeof(rules[slot]));
}

static void
replace_rule(unsigned int slot, bool matchers)
{
	unsigned int receiver = draw_below(RECEIVERS);
	struct ibv_qp *qp = receivers[receiver].qp;

	remove_rule(slot);
	printf("rule %u to %u", slot, receiver);
	rules[slot].flow = matchers && draw_below(2) ? add_matcher_rule(qp, &rules[slot].matcher)
						     : add_verbs_rule(qp);
	printf(": %s\n", rules[slot].flow != NULL ? "made" : strerrorname_np(errno));
}

static void
inject_frame(void)
{
	uint8_t frame[MAX_FRAME];
	uint32_t length = draw_frame(frame);

	printf("frame");
	print_bytes("bytes", frame, length);
	printf(":");
	inject_one(frame, length);
	for (unsigned int i = 0; i < RECEIVERS; i++) {
		for (const struct mlx5_cqe64 *cqe; (cqe = cq_next(&receivers[i].cq)) != NULL;) {
			const uint8_t *bytes = (const uint8_t *)cqe;

			printf(" [to %u tag=%u length=%u", i, be32toh(cqe->sop_drop_qpn) & TAG_MASK,
			       be32toh(cqe->byte_cnt));
			print_bytes("tunnel", bytes, 1);
			print_bytes("hash", bytes + 12, 5);
			print_bytes("headers", bytes + 28, 4);
			printf("]");
			post_buffers(&receivers[i], 1);
		}
		cq_acknowledge(&receivers[i].cq);
	}
	printf("\n");
}

/* A round starts from no rules, so that its seed alone repeats it. Odd ones have matcher rules. */
static void
play_round(uint64_t seed)
{
	printf("seed %llu\n", (unsigned long long)seed);
	draw_seed(seed);
	for (unsigned int change = 0; change < CHANGES; change++) {
		replace_rule(draw_below(MAX_RULES), seed % 2);
		for (unsigned int i = 0; i < FRAMES_PER_CHANGE; i++)
			inject_frame();
	}
	for (unsigned int slot = 0; slot < MAX_RULES; slot++)
		remove_rule(slot);
}

int
main(int argc, char **argv)
{
	if (argc != 3) {
		fprintf(stderr, "Usage: rdmapmd-sim -- transcript FIRST_SEED ROUNDS\n");
		return EXIT_FAILURE;
	}

	uint64_t first = strtoull(argv[1], NULL, 0);
	uint64_t rounds = strtoull(argv[2], NULL, 0);

	setenv("CMOCKA_TEST_ABORT", "1", 1);
	rig_setup(NULL);
	make_receivers();
	for (uint64_t i = 0; i < rounds; i++)
		play_round(first + i);
	fflush(stdout);
	return rig_teardown(NULL);
}
