/* SPDX-License-Identifier: BSD-3-Clause */
#include "parse.h"
#include "rx/rx.h"

#define ONE_SIDED                                                                      \
	(RTE_ETH_RSS_L3_SRC_ONLY | RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY | \
	 RTE_ETH_RSS_L4_DST_ONLY)

/* A key that repeats every 16 bits makes Toeplitz symmetric. This one is known to spread well. */
static const uint8_t symmetric_key[] = "mZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZ"; /* 0x6d5a */

/* The parsers return 0, or an errno with its reason in *@why. */

static int
refuse(const char **why, int error, const char *reason)
{
	*why = reason;
	return error;
}

static int
set_queues(struct rdmapmd_rss *rss, const uint16_t *queues, uint32_t count, uint16_t queue_count,
	   const char **why)
{
	if (rss->queues != NULL)
		return refuse(why, EINVAL, "give only one of queue, rss and drop");
	if (queues == NULL || count == 0 || count > RDMAPMD_MAX_RETA)
		return refuse(why, EINVAL, "rss needs 1 to 512 queues");
	for (uint32_t i = 0; i < count; i++)
		if (queues[i] >= queue_count)
			return refuse(why, EINVAL, "the port has no such Rx queue");
	rss->queues = queues;
	rss->queue_count = count;
	return 0;
}

static int
parse_rss(const struct rte_flow_action_rss *conf, uint16_t queue_count, struct rdmapmd_rss *rss,
	  const char **why)
{
	bool symmetric = conf->func == RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ;

	if (conf->func != RTE_ETH_HASH_FUNCTION_DEFAULT &&
	    conf->func != RTE_ETH_HASH_FUNCTION_TOEPLITZ && !symmetric)
		return refuse(why, ENOTSUP,
			      "the hash functions are Toeplitz and symmetric Toeplitz");
	if (conf->level > 2)
		return refuse(why, ENOTSUP, "the NIC looks into one tunnel: use level 0, 1 or 2");
	if (conf->types & ~RDMAPMD_RSS_TYPES)
		return refuse(why, ENOTSUP, "only IP addresses and TCP or UDP ports can be hashed");
	if (conf->key_len != 0 && (conf->key_len != RDMAPMD_RSS_KEY_LEN || conf->key == NULL))
		return refuse(why, EINVAL, "the RSS key must have 40 bytes");
	rss->types = conf->types & ~ONE_SIDED ? conf->types : conf->types | RTE_ETH_RSS_IP;
	rss->key = conf->key_len != 0 ? conf->key
		   : symmetric	      ? symmetric_key
				      : rdmapmd_default_rss_key;
	rss->inner = conf->level == 2;
	if (symmetric && (conf->types & ONE_SIDED))
		return refuse(why, EINVAL, "a hash of one address or port cannot be symmetric");
	if (symmetric && memcmp(rss->key, rss->key + 2, RDMAPMD_RSS_KEY_LEN - 2) != 0)
		return refuse(why, ENOTSUP,
			      "a symmetric hash needs a key that repeats every two bytes: give "
			      "such a key, or none");
	return set_queues(rss, conf->queue, conf->queue_num, queue_count, why);
}

static int
set_tag(struct rdmapmd_rule_actions *nic, uint32_t tag, const char **why)
{
	if (nic->tag != 0)
		return refuse(why, EINVAL, "give only one of mark and flag");
	nic->tag = tag;
	return 0;
}

static int
parse_action(const struct rte_flow_action *action, uint16_t queue_count,
	     struct rdmapmd_flow_actions *actions, const char **why)
{
	/* Verbs attaches even a dropping rule to a QP. */
	static const uint16_t first_queue;
	const struct rte_flow_action_queue *queue = action->conf;
	const struct rte_flow_action_mark *mark = action->conf;

	if (action->conf == NULL &&
	    (action->type == RTE_FLOW_ACTION_TYPE_QUEUE ||
	     action->type == RTE_FLOW_ACTION_TYPE_RSS || action->type == RTE_FLOW_ACTION_TYPE_MARK))
		return refuse(why, EINVAL, "the action has no configuration");
	switch (action->type) {
	case RTE_FLOW_ACTION_TYPE_VOID:
		return 0;
	case RTE_FLOW_ACTION_TYPE_QUEUE:
		return set_queues(&actions->rss, &queue->index, 1, queue_count, why);
	case RTE_FLOW_ACTION_TYPE_RSS:
		return parse_rss(action->conf, queue_count, &actions->rss, why);
	case RTE_FLOW_ACTION_TYPE_DROP:
		actions->nic.fate = RDMAPMD_DROP;
		return set_queues(&actions->rss, &first_queue, 1, queue_count, why);
	case RTE_FLOW_ACTION_TYPE_MARK:
		if (mark->id > RDMAPMD_MAX_MARK)
			return refuse(why, EINVAL, "a mark can be at most 0xffffef");
		return set_tag(&actions->nic, mark->id + 1, why);
	case RTE_FLOW_ACTION_TYPE_FLAG:
		return set_tag(&actions->nic, RX_TAG_FLAG, why);
	case RTE_FLOW_ACTION_TYPE_COUNT:
		if (actions->count)
			return refuse(why, EINVAL, "give only one count");
		actions->count = true;
		return 0;
	case RTE_FLOW_ACTION_TYPE_PASSTHRU:
		actions->passthru = true;
		return 0;
	default:
		return refuse(why, ENOTSUP,
			      "the actions are queue, rss, drop, mark, flag, count and passthru");
	}
}

int
rdmapmd_flow_parse_actions(const struct rte_flow_action *list, uint16_t queue_count, bool tunnel,
			   struct rdmapmd_flow_actions *actions, struct rte_flow_error *error)
{
	const struct rte_flow_action *action = list;
	const char *why = NULL;

	memset(actions, 0, sizeof(*actions));
	for (; action != NULL && action->type != RTE_FLOW_ACTION_TYPE_END; action++) {
		int ret = parse_action(action, queue_count, actions, &why);

		if (ret == 0 && actions->nic.fate == RDMAPMD_DROP &&
		    (actions->nic.tag != 0 || actions->passthru))
			ret = refuse(&why, EINVAL,
				     "a dropped frame cannot be marked, flagged or passed on");
		if (ret == 0 && actions->rss.inner && !tunnel)
			ret = refuse(&why, EINVAL, "rss level 2 needs a tunnel in the pattern");
		if (ret != 0)
			return rte_flow_error_set(error, ret, RTE_FLOW_ERROR_TYPE_ACTION, action,
						  why);
	}
	if (actions->rss.queues == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ACTION, action,
					  "a rule needs a queue, rss or drop action");
	return 0;
}
