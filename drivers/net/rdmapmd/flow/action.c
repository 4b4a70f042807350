/* SPDX-License-Identifier: BSD-3-Clause */
#include "parse.h"
#include "rss.h"
#include "rx/rx.h"

#define TYPE(name) RTE_FLOW_ACTION_TYPE_##name

struct parser {
	struct rdmapmd_parsed *parsed;
	struct rdmapmd_rule *rule;
	uint16_t queue_count;
	bool has_fate;
	bool passthru;
	const char *why;
};

/* The steps return 0, or an errno with its reason in parser->why. */
static int
refuse(struct parser *parser, int error, const char *why)
{
	parser->why = why;
	return error;
}

static int
set_fate(struct parser *parser, enum rdmapmd_fate fate)
{
	if (parser->has_fate)
		return refuse(parser, EINVAL,
			      "give only one of queue, rss, drop, jump and send_to_kernel");
	parser->has_fate = true;
	parser->rule->actions.fate = fate;
	return 0;
}

static int
set_queues(struct parser *parser, const uint16_t *queues, uint32_t count)
{
	if (queues == NULL || count == 0 || count > RDMAPMD_MAX_RETA)
		return refuse(parser, EINVAL, "rss needs 1 to 512 queues");
	for (uint32_t i = 0; i < count; i++)
		if (queues[i] >= parser->queue_count)
			return refuse(parser, EINVAL, "the port has no such Rx queue");
	parser->parsed->rss.queues = queues;
	parser->parsed->rss.queue_count = count;
	return set_fate(parser, RDMAPMD_TO_TIR);
}

static int
parse_rss(struct parser *parser, const struct rte_flow_action_rss *conf)
{
	bool symmetric = conf->func == RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ;
	struct rdmapmd_rss *rss = &parser->parsed->rss;

	if (conf->func != RTE_ETH_HASH_FUNCTION_DEFAULT &&
	    conf->func != RTE_ETH_HASH_FUNCTION_TOEPLITZ && !symmetric)
		return refuse(parser, ENOTSUP,
			      "the hash functions are Toeplitz and symmetric Toeplitz");
	if (conf->level > 2)
		return refuse(parser, ENOTSUP,
			      "the NIC looks into one tunnel: use level 0, 1 or 2");
	if (conf->level == 2 && parser->rule->pattern.tunnel == 0)
		return refuse(parser, EINVAL, "rss level 2 needs a tunnel in the pattern");
	if (conf->types & ~RDMAPMD_RSS_TYPES)
		return refuse(parser, ENOTSUP,
			      "only IP addresses, TCP or UDP ports and ESP's SPI can be hashed");
	if (conf->key_len != 0 && conf->key_len != RDMAPMD_RSS_KEY_LEN)
		return refuse(parser, EINVAL, "the RSS key must have 40 bytes");
	rss->types = conf->types | (conf->types & ~RDMAPMD_RSS_ONE_SIDED ? 0 : RTE_ETH_RSS_IP);
	rss->key = conf->key_len != 0 && conf->key != NULL ? conf->key
		   : symmetric				   ? rdmapmd_symmetric_rss_key
							   : rdmapmd_default_rss_key;
	rss->inner = conf->level == 2;
	if (symmetric && rdmapmd_rss_asymmetry(rss->types, rss->key) != NULL)
		return refuse(parser, rss->types & RDMAPMD_RSS_ONE_SIDED ? EINVAL : ENOTSUP,
			      rdmapmd_rss_asymmetry(rss->types, rss->key));
	return set_queues(parser, conf->queue, conf->queue_num);
}

static int
set_tag(struct parser *parser, uint32_t tag)
{
	if (parser->rule->actions.tag != 0)
		return refuse(parser, EINVAL, "give only one of mark and flag");
	parser->rule->actions.tag = tag;
	return 0;
}

static int
parse_jump(struct parser *parser, const struct rte_flow_action_jump *jump)
{
	if (jump->group == 0 || jump->group == parser->rule->group)
		return refuse(parser, EINVAL, "a jump can lead neither to group 0 nor to its own");
	parser->rule->kind = RDMAPMD_JUMPS;
	parser->rule->target = jump->group;
	return set_fate(parser, parser->rule->actions.fate);
}

static int
parse_action(struct parser *parser, const struct rte_flow_action **at)
{
	const struct rte_flow_action *action = *at;
	const struct rte_flow_action_queue *queue = action->conf;
	const struct rte_flow_action_mark *mark = action->conf;

	if (action->conf == NULL && (action->type == TYPE(QUEUE) || action->type == TYPE(RSS) ||
				     action->type == TYPE(MARK) || action->type == TYPE(JUMP)))
		return refuse(parser, EINVAL, "the action has no configuration");
	switch (action->type) {
	case TYPE(VOID):
		return 0;
	case TYPE(QUEUE):
		return set_queues(parser, &queue->index, 1);
	case TYPE(RSS):
		return parse_rss(parser, action->conf);
	case TYPE(DROP):
		return set_fate(parser, RDMAPMD_DROP);
	case TYPE(SEND_TO_KERNEL):
		return set_fate(parser, RDMAPMD_TO_KERNEL);
	case TYPE(JUMP):
		return parse_jump(parser, action->conf);
	case TYPE(MARK):
		if (mark->id > RDMAPMD_MAX_MARK)
			return refuse(parser, EINVAL, "a mark can be at most 0xffffef");
		return set_tag(parser, RX_TAG_OF_MARK(mark->id));
	case TYPE(FLAG):
		return set_tag(parser, RX_TAG_FLAG);
	case TYPE(COUNT):
		if (parser->parsed->count)
			return refuse(parser, EINVAL, "give only one count");
		parser->parsed->count = true;
		return 0;
	case TYPE(PASSTHRU):
		parser->passthru = true;
		return 0;
	default:
		return rdmapmd_flow_parse_edit(at, parser->parsed, &parser->why);
	}
}

/* Do the actions so far go together? */
static int
check_actions(struct parser *parser)
{
	const struct rdmapmd_parsed *parsed = parser->parsed;
	const struct rdmapmd_rule *rule = parser->rule;
	enum rdmapmd_fate fate = rule->actions.fate;
	bool edits = parsed->rewrite.kind != 0 || parsed->reformat.kind != 0;
	bool leaves = fate == RDMAPMD_DROP || fate == RDMAPMD_TO_KERNEL;

	if (rule->egress && (rule->actions.tag != 0 || parser->passthru || parsed->count ||
			     fate == RDMAPMD_TO_TIR || fate == RDMAPMD_TO_KERNEL))
		return refuse(parser, ENOTSUP,
			      "an egress rule can only rewrite, encapsulate, drop and jump");
	if (leaves && (rule->actions.tag != 0 || parser->passthru || edits))
		return refuse(parser, EINVAL,
			      "a frame that is dropped or left to the kernel cannot be marked, "
			      "flagged, changed or passed on");
	if (fate == RDMAPMD_TO_KERNEL && parsed->count)
		return refuse(parser, ENOTSUP, "the NIC cannot count what it leaves to the kernel");
	if (rule->kind == RDMAPMD_JUMPS && (parsed->count || edits || parser->passthru))
		return refuse(parser, ENOTSUP,
			      "a jump can only mark: count or change frames in the target group");
	if (parser->passthru && rule->group != 0)
		return refuse(parser, ENOTSUP, "passthru works only in group 0");
	if (parser->passthru && edits)
		return refuse(parser, ENOTSUP,
			      "a change would stay on the frame that is passed on");
	if (parsed->rss.inner && parsed->reformat.kind != 0)
		return refuse(parser, ENOTSUP,
			      "after decapsulation the inner headers are the only ones: use rss "
			      "level 0 or 1");
	return 0;
}

static int
finish(struct parser *parser)
{
	struct rdmapmd_parsed *parsed = parser->parsed;
	struct rdmapmd_rule *rule = parser->rule;
	bool edits = parsed->rewrite.kind != 0 || parsed->reformat.kind != 0;

	parsed->rss.inner |= parsed->reformat.kind != 0;
	if (parser->passthru)
		rule->kind = parser->has_fate ? RDMAPMD_COPIES : RDMAPMD_MARKS;
	if (rule->kind == RDMAPMD_MARKS && parsed->count)
		return refuse(parser, ENOTSUP, "a rule that only marks cannot count");
	if (parser->has_fate || (rule->egress ? edits : parser->passthru && rule->actions.tag != 0))
		return 0;
	return refuse(parser, EINVAL,
		      rule->egress ? "an egress rule needs an action"
				   : "a rule needs a queue, rss, drop, jump or send_to_kernel "
				     "action, or else passthru with mark or flag");
}

int
rdmapmd_flow_parse_actions(const struct rte_flow_action *list, uint16_t queue_count,
			   struct rdmapmd_parsed *parsed, struct rte_flow_error *error)
{
	struct parser parser = {parsed, &parsed->rule, .queue_count = queue_count};
	const struct rte_flow_action *action = list;
	int ret = 0;

	parsed->rule.actions.fate = parsed->rule.egress ? RDMAPMD_TO_WIRE : RDMAPMD_TO_TIR;
	parsed->rewrite.egress = parsed->reformat.egress = parsed->rule.egress;
	for (; action != NULL && action->type != TYPE(END); action++) {
		ret = parse_action(&parser, &action) ?: check_actions(&parser);
		if (ret != 0)
			break;
	}
	ret = ret ?: finish(&parser);
	return ret == 0 ? 0
			: rte_flow_error_set(error, ret, RTE_FLOW_ERROR_TYPE_ACTION, action,
					     parser.why);
}
