/* SPDX-License-Identifier: BSD-3-Clause */

/* Draws changes from few values, so that they often meet. */

#include <stdio.h>
#include <string.h>

#include "dice.h"

/* A story keeps to a few topics, so that those go deep. */
enum topic {
	FILTERS_TOPIC = 1 << 0,
	VLANS_TOPIC = 1 << 1,
	QUEUES_TOPIC = 1 << 2,
	RULES_TOPIC = 1 << 3,
	GROUPS_TOPIC = 1 << 4,
	MARKS_TOPIC = 1 << 5,
	EDITS_TOPIC = 1 << 6,
	EGRESS_TOPIC = 1 << 7,
};

static const struct claims all_claims[] = {
	{""},
	{"copy=1", .copy = true},
	{"mac=02:00:00:00:0a:01", .mac = OF_FIRST_PORT},
	{"mac=02:00:00:00:0a:02", .mac = OF_SECOND_PORT},
	{"udp=53", .udp = {53, 53}},
	{"udp=50-60,tcp=80", .udp = {50, 60}, .tcp = {80, 80}},
	{"ip=192.0.2.2,ip=2001:db8::2", .ipv4 = {HOST}, .ipv6 = 2},
	{"ip=192.0.2.2,tcp=80", .ipv4 = {HOST}, .tcp = {80, 80}},
	{"ip=239.1.1.1", .ipv4 = {FEED}},
	{"ip=192.0.2.3,ip=239.1.1.1,udp=53", .ipv4 = {HOST + 1, FEED}, .udp = {53, 53}},
	{"mac=02:00:00:00:0a:01,udp=53", .mac = OF_FIRST_PORT, .udp = {53, 53}},
	{"copy=1,tcp=80", .copy = true, .tcp = {80, 80}},
	{"copy=1,mac=02:00:00:00:0a:01", .copy = true, .mac = OF_FIRST_PORT},
};

/* ---- Rules ---- */

static void __rte_format_printf(2, 3) say(struct change *change, const char *format, ...)
{
	size_t length = strlen(change->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(change->text + length, sizeof(change->text) - length, format, arguments);
	va_end(arguments);
}

/* Each item's first line matches it whole. A span makes a range around the value. */
static const struct field {
	const char *name;
	struct term term;
	unsigned int span;
	bool outer_only;
} fields[] = {
	{"eth", ANY(ETH)},
	{"eth dst", ETH_TO(0, 0xffffffffffff), .outer_only = true},
	{"eth dst", ETH_TO(0, 0x010000000000), .outer_only = true},
	{"eth type", TERM(ETH, 12, 2, 0, 0xffff), .outer_only = true},
	{"eth has_vlan", HAS_VLAN(0), .outer_only = true},
	{"vlan", ANY(VLAN)},
	{"vlan vid", VLAN_TCI(0, 0xfff)},
	{"ipv4", ANY(IPV4)},
	{"ipv4 dst", IPV4_TO(0, 0xffffffff)},
	{"ipv4 src", IPV4_FROM(0, 0xffffffff)},
	{"ipv4 src", IPV4_FROM(0, 0xfffffffe)},
	{"ipv4 ttl", TERM(IPV4, TTL_AT, 1, 0, 0xff), .outer_only = true},
	{"ipv6", ANY(IPV6)},
	{"ipv6 dst", IPV6_TO(0, 0xffffffff)},
	{"ipv6 src", IPV6_FROM(0, 0xffffffff)},
	{"udp", ANY(UDP)},
	{"udp dst", UDP_TO(0, 0xffff)},
	{"udp dst", UDP_TO(0, 0xffff), .span = 2},
	{"udp src", UDP_FROM(0, 0xffe0)},
	{"tcp", ANY(TCP)},
	{"tcp dst", TCP_TO(0, 0xffff)},
	{"tcp src", TCP_FROM(0, 0xffe0)},
	{"icmp", ANY(ICMP)},
	{"icmp6", ANY(ICMP6)},
	{"esp", ANY(ESP)},
	{"esp spi", TERM(ESP, 0, 4, 0, 0xffffffff), .outer_only = true},
	{"vxlan", ANY(VXLAN)},
	{"vxlan vni", VXLAN_VNI(0, 0xffffff)},
};

static struct term
draw_term(struct author *author, const struct header *header, bool whole, bool inner,
	  struct change *change)
{
	const struct field *field = fields, *first;
	unsigned int count = 0;
	struct term term;

	while (field->term.type != header->type)
		field++;
	for (first = field; first + count < fields + RTE_DIM(fields); count++)
		if (first[count].term.type != header->type)
			break;
	field += whole || one_in(author, 3) ? 0 : below(author, count);
	field = inner && field->outer_only ? first : field;
	term = field->term;
	for (unsigned int i = 0; i < term.size; i++)
		term.value = term.value << 8 | header->bytes[term.offset + i];
	term.value &= term.mask;
	say(change, " %s", field->name);
	if (field->span != 0) {
		term.last = term.value + field->span;
		term.value -= field->span;
		say(change, " %" PRIu64 "-%" PRIu64, term.value, term.last);
	} else if (term.size != 0) {
		say(change, " %#" PRIx64 "&%#" PRIx64, term.value, term.mask);
	}
	say(change, " /");
	return term;
}

static bool
is_ip(enum rte_flow_item_type type)
{
	return type == ITEM_TYPE(IPV4) || type == ITEM_TYPE(IPV6);
}

/* A pattern that the sample matches. Returns whether it names a tunnel. */
static bool
draw_pattern(struct author *author, const struct sample *sample, struct change *change)
{
	struct term *term = change->rule.pattern;
	bool tag = one_in(author, 3), inner = false;

	for (const struct header *header = sample->headers; header->type != ITEM_TYPE(END);
	     header++) {
		bool first = header == sample->headers;
		bool in_udp = !first && header[-1].type == ITEM_TYPE(UDP);
		bool ip_in_ip = !first && is_ip(header->type) && is_ip(header[-1].type);
		/* The item that follows would say it again, or otherwise. */
		bool whole =
			(first && tag) || header[1].type == ITEM_TYPE(VXLAN) ||
			(!is_ip(header->type) && !first && sample->shape.outer.fragment != WHOLE) ||
			(header->type == ITEM_TYPE(UDP) && header[1].type == ITEM_TYPE(ESP));

		if (header->type == ITEM_TYPE(VLAN) && !tag)
			continue;
		if (!first && !in_udp && one_in(author, sample->shape.tunnel != NO_TUNNEL ? 6 : 3))
			break;
		if (inner && header->type == ITEM_TYPE(ESP))
			break;
		/* Two terms of one type would make one item. */
		if (ip_in_ip) {
			*term++ = (struct term)ANY(VOID);
			say(change, " void /");
		}
		inner |= ip_in_ip || header->type == ITEM_TYPE(VXLAN);
		*term++ = draw_term(author, header, whole || (first && one_in(author, 2)), inner,
				    change);
	}
	return inner;
}

static void
draw_hash(struct author *author, struct spread *spread, struct change *change)
{
	static const struct {
		const char *name;
		uint64_t types;
	} choices[] = {
		{"none", 0},
		{"ipv4-tcp", RTE_ETH_RSS_NONFRAG_IPV4_TCP},
		{"ip", RTE_ETH_RSS_IP},
		{"ip udp", RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP},
		{"ip udp tcp", RSS_ALL},
		{"ip udp tcp", RSS_ALL},
		{"ip esp", RTE_ETH_RSS_IP | RTE_ETH_RSS_ESP},
	};
	static const char *const key_names[] = {"default", "other", "symmetric"};
	/* For a rule, the first two depend on more than the frame's own type. */
	unsigned int first = change->kind == CREATE_RULE ? 2 : 0;
	unsigned int choice = first + below(author, RTE_DIM(choices) - first);

	spread->types = choices[choice].types;
	spread->key = below(author, KEYS);
	say(change, " types %s, %s key", choices[choice].name, key_names[spread->key]);
}

static void
draw_queues(struct author *author, struct spread *spread, unsigned int count, struct change *change)
{
	spread->count = count;
	say(change, count == 1 ? " queue" : " queues");
	for (unsigned int i = 0; i < count; i++) {
		spread->queues[i] = below(author, RX_QUEUES);
		say(change, " %u", spread->queues[i]);
	}
}

static void
draw_edits(struct author *author, bool tunnel, struct change *change)
{
	static const char *const names[] = {"set_mac_src", "set_mac_dst", "set_ip_src",
					    "set_ip_dst",  "set_ttl",	  "set_dscp",
					    "set_tp_src",  "decap",	  "encap"};
	struct flow_rule *rule = &change->rule;
	unsigned int possible =
		SETS_SOURCE_MAC | (rule->egress ? ENCAPSULATES : SETS_DESTINATION_MAC);

	if (!tunnel &&
	    (rule_has_item(rule, ITEM_TYPE(IPV4)) || rule_has_item(rule, ITEM_TYPE(IPV6))))
		possible |= SETS_SOURCE_IP | SETS_DESTINATION_IP | SETS_TTL | SETS_DSCP;
	if (!tunnel && (rule_has_item(rule, ITEM_TYPE(UDP)) || rule_has_item(rule, ITEM_TYPE(TCP))))
		possible |= SETS_SOURCE_PORT;
	if (!rule->egress && !rule->spread.inner && rule_has_item(rule, ITEM_TYPE(VXLAN)))
		possible = DECAPSULATES | SETS_DESTINATION_MAC;
	while (rule->edits == 0)
		rule->edits = possible & below(author, 1 << 9) & below(author, 1 << 9);
	/* After the tunnel is gone, an edit would be of other headers than the pattern's. */
	rule->edits |= possible & DECAPSULATES;
	rule->value = 33 + below(author, 2);
	for (unsigned int i = 0; i < RTE_DIM(names); i++)
		if (rule->edits >> i & 1)
			say(change, " %s", names[i]);
	say(change, " with %u /", rule->value);
	if (one_in(author, 3))
		change->style = BY_MODIFY_FIELD;
}

static void
draw_delivery(struct author *author, bool tunnel, struct change *change)
{
	struct flow_rule *rule = &change->rule;

	rule->ending = DELIVERS;
	if (one_in(author, 2)) {
		draw_queues(author, &rule->spread, 1, change);
	} else {
		rule->spread.inner = tunnel && one_in(author, 2);
		say(change, rule->spread.inner ? " rss level 2" : " rss");
		draw_hash(author, &rule->spread, change);
		draw_queues(author, &rule->spread, 2 + below(author, 3), change);
	}
	say(change, " /");
	if ((author->topics & EDITS_TOPIC) && one_in(author, 2)) {
		draw_edits(author, tunnel, change);
	} else if (rule->group == 0 && one_in(author, 8)) {
		rule->passthru = true;
		say(change, " passthru /");
	}
}

static void
draw_ingress_actions(struct author *author, bool tunnel, struct change *change)
{
	struct flow_rule *rule = &change->rule;

	if (rule->ending == JUMPS) {
		say(change, " /");
	} else if ((author->topics & GROUPS_TOPIC) && one_in(author, 7)) {
		rule->ending = SENDS_TO_KERNEL;
		say(change, " send_to_kernel");
		return;
	} else if ((author->topics & MARKS_TOPIC) && rule->group == 0 && one_in(author, 3)) {
		rule->ending = GOES_ON;
		rule->passthru = true;
		say(change, " passthru / only");
	} else if (one_in(author, 5)) {
		rule->ending = DROPS;
		say(change, " drop");
		return;
	} else {
		draw_delivery(author, tunnel, change);
	}
	if (rule->ending == GOES_ON || one_in(author, 2))
		rule->mark = ONE_OF(1, 2, 3, 4, 5, 6, 7, FLAGGED);
	if (rule->mark != 0)
		say(change, rule->mark == FLAGGED ? " flag" : " mark %u", rule->mark);
}

static const struct sample *
draw_subject(struct author *author, const struct wishes *port, bool egress)
{
	for (unsigned int tries = 0;; tries++) {
		const struct sample *sample =
			&samples[tries < 6 ? author->favourites[below(author, FAVOURITES)]
					   : below(author, SAMPLES)];

		if (egress ? sample->destination == OF_STRANGER
			   : port_owns(port, sample) ||
				     (sample->destination >= OF_EVERYONE && one_in(author, 3)))
			return sample;
	}
}

static void
draw_rule(struct author *author, const struct wishes *port, struct change *change)
{
	static const char *const styles[] = {"", " (validated)", " (counted)", " (by modify_field)",
					     " (by template)"};
	struct flow_rule *rule = &change->rule;
	bool tunnel;

	rule->exists = true;
	rule->egress = (author->topics & EGRESS_TOPIC) && one_in(author, 2);
	if (author->topics & GROUPS_TOPIC)
		rule->group = ONE_OF(0, 0, 0, 1, 1, 70000);
	rule->priority = rule->group == 0 ? ONE_OF(0, 0, 1, 1, 2, 3) : ONE_OF(0, 1, 100);
	say(change, "create rule %u:%s", change->value, rule->egress ? " egress" : "");
	if (rule->group != 0)
		say(change, " group %u", rule->group);
	say(change, " priority %u pattern", rule->priority);
	tunnel = draw_pattern(author, draw_subject(author, port, rule->egress), change);
	say(change, " actions");
	if ((author->topics & GROUPS_TOPIC) && rule->group < 2 &&
	    one_in(author, rule->group == 0 ? 2 : 5)) {
		rule->ending = JUMPS;
		rule->target = rule->group == 0 ? ONE_OF(1, 1, 70000) : 70000;
		say(change, " jump group %u", rule->target);
	}
	if (!rule->egress) {
		draw_ingress_actions(author, tunnel, change);
	} else if (rule->ending != JUMPS && one_in(author, 4)) {
		rule->ending = DROPS;
		say(change, " drop");
	} else if (rule->ending != JUMPS) {
		draw_edits(author, tunnel, change);
	}
	if (change->style == PLAIN_CALLS && one_in(author, 6))
		change->style = BY_TEMPLATE;
	else if (change->style == PLAIN_CALLS && one_in(author, 4))
		change->style = AFTER_VALIDATING;
	else if (change->style == PLAIN_CALLS && !rule->egress && one_in(author, 8) &&
		 (rule->ending == DELIVERS || rule->ending == DROPS))
		change->style = WITH_COUNT;
	say(change, "%s", styles[change->style]);
}

/* ---- Changes ---- */

struct author
author_of(uint64_t seed)
{
	struct author made = {.state = seed}, *author = &made;

	made.ports = ONE_OF(1, 2, 2, 3);
	made.processes = ONE_OF(1, 1, 2);
	for (unsigned int i = 0; i < FAVOURITES; i++)
		made.favourites[i] = below(author, SAMPLES);
	made.topics = below(author, 2 * RULES_TOPIC) | (one_in(author, 2) ? RULES_TOPIC : 0);
	for (unsigned int topic = GROUPS_TOPIC; topic <= EGRESS_TOPIC; topic *= 2)
		made.topics |= one_in(author, 4) ? topic : 0;
	return made;
}

static void
draw_opening(struct author *author, const struct scene *scene, struct change *change)
{
	static const char *const bursts[] = {"", " scalar", " scatter"};
	const struct claims *neighbour = scene->world.ports[below(author, PORTS)].claims;

	change->claims = &all_claims[ONE_OF(0, 0, 1, 2, below(author, RTE_DIM(all_claims)),
					    2 + below(author, RTE_DIM(all_claims) - 2),
					    2 + below(author, RTE_DIM(all_claims) - 2))];
	change->claims = neighbour != NULL && one_in(author, 5) ? neighbour : change->claims;
	change->circumstances.process = below(author, author->processes);
	change->circumstances.keep_flows = one_in(author, 2);
	change->lacp_by_user = scene->world.host == BONDED_HOST && one_in(author, 5);
	change->burst = ONE_OF(USUAL_BURST, USUAL_BURST, SCALAR_BURST, SCATTERING_BURST);
	change->value = one_in(author, 2);
	change->spread = (struct spread){.count = RX_QUEUES, .queues = {0, 1, 2, 3}};
	say(change, "open in process %u with \"%s\"%s%s%s,%s rss", change->circumstances.process,
	    change->claims->devargs, change->circumstances.keep_flows ? " keep_flows" : "",
	    change->lacp_by_user ? " lacp_by_user" : "", bursts[change->burst],
	    change->value ? " promiscuous," : "");
	draw_hash(author, &change->spread, change);
}

static enum change_kind
draw_kind(struct author *author, const struct scene *scene, unsigned int port)
{
	unsigned int topic = 1 << below(author, 4);

	if (scene->world.ports[port].claims == NULL)
		return OPEN_PORT;
	if (!scene->world.ports[port].started && one_in(author, 2))
		return START_PORT;
	if (one_in(author, 16))
		return ONE_OF(STOP_PORT, STOP_PORT, CLOSE_PORT);
	if (scene->ports[port].stopped_rx != 0 && one_in(author, 2))
		return ONE_OF(SET_UP_RX_QUEUE, SET_UP_RX_QUEUE, START_RX_QUEUE);
	if (scene->ports[port].stopped_tx != 0 && one_in(author, 2))
		return ONE_OF(SET_UP_TX_QUEUE, START_TX_QUEUE);
	if ((author->topics & EGRESS_TOPIC) && one_in(author, 10))
		return STOP_TX_QUEUE;
	if (author->topics >= RULES_TOPIC && (topic == RULES_TOPIC || one_in(author, 3)))
		return one_in(author, 20)  ? FLUSH_RULES
		       : one_in(author, 3) ? DESTROY_RULE
					   : CREATE_RULE;
	if (topic & author->topics & VLANS_TOPIC)
		return ONE_OF(LIST_VLAN, LIST_VLAN, LIST_VLAN, UNLIST_VLAN, SET_VLAN_FILTER);
	if (topic & author->topics & QUEUES_TOPIC)
		return ONE_OF(SET_HASH, SET_TABLE, STOP_RX_QUEUE);
	if (author->topics >= RULES_TOPIC && !(author->topics & FILTERS_TOPIC) &&
	    !one_in(author, 4))
		return CREATE_RULE;
	return ONE_OF(SET_PROMISCUOUS, SET_ALL_MULTICAST, SET_ISOLATED, ADD_ADDRESS, REMOVE_ADDRESS,
		      LIST_GROUPS, LIST_GROUPS);
}

static void
draw_setting(struct author *author, const struct wishes *port, struct change *change)
{
	static const char *const names[] = {
		[SET_PROMISCUOUS] = "promiscuous",
		[SET_ALL_MULTICAST] = "all-multicast",
		[SET_ISOLATED] = "isolation",
		[SET_VLAN_FILTER] = "VLAN filter",
	};

	change->value = change->kind == SET_PROMISCUOUS	    ? !port->promiscuous
			: change->kind == SET_ALL_MULTICAST ? !port->all_multicast
			: change->kind == SET_ISOLATED	    ? !port->isolated && one_in(author, 2)
							    : !port->vlan_filter;
	say(change, "%s %s", names[change->kind], change->value ? "on" : "off");
}

static void
draw_addresses(struct author *author, struct change *change)
{
	if (change->kind == LIST_GROUPS)
		change->value = below(author, 1 << (ADDRESSES - OF_FEED)) << OF_FEED;
	else
		change->value = 1 << (OF_FIRST_PORT + below(author, 2));
	say(change, change->kind == LIST_GROUPS	  ? "multicast list:"
		    : change->kind == ADD_ADDRESS ? "add address"
						  : "remove address");
	for (unsigned int i = 0; i < ADDRESSES; i++)
		if (change->value >> i & 1)
			say(change, " " RTE_ETHER_ADDR_PRT_FMT,
			    RTE_ETHER_ADDR_BYTES(&addresses[i]));
}

static void
draw_queue_change(struct author *author, const struct circumstances *port, struct change *change)
{
	static const char *const verbs[] = {"stop", "set up and start", "start"};
	bool rx = change->kind < STOP_TX_QUEUE;
	unsigned int stopped = rx ? port->stopped_rx : port->stopped_tx;

	change->value =
		stopped != 0 ? rte_bsf32(stopped) : below(author, rx ? RX_QUEUES : TX_QUEUES);
	say(change, "%s %s queue %u", verbs[(change->kind - STOP_RX_QUEUE) % 3], rx ? "Rx" : "Tx",
	    change->value);
}

static void
draw_details(struct author *author, const struct scene *scene, struct change *change)
{
	const struct wishes *port = &scene->world.ports[change->port];

	switch (change->kind) {
	case OPEN_PORT:
		draw_opening(author, scene, change);
		break;
	case START_PORT ... CLOSE_PORT:
		say(change, change->kind == START_PORT	? "start"
			    : change->kind == STOP_PORT ? "stop"
							: "close");
		break;
	case SET_PROMISCUOUS ... SET_ISOLATED:
	case SET_VLAN_FILTER:
		draw_setting(author, port, change);
		break;
	case ADD_ADDRESS ... LIST_GROUPS:
		draw_addresses(author, change);
		break;
	case LIST_VLAN ... UNLIST_VLAN:
		change->value = one_in(author, 10) ? VLAN_CROWD : ONE_OF(0, 5, 5, 6, 6, 7);
		say(change, "%s VLAN %u%s", change->kind == LIST_VLAN ? "list" : "unlist",
		    change->value, change->value == VLAN_CROWD ? " and a crowd of others" : "");
		break;
	case SET_HASH:
		say(change, "rss");
		draw_hash(author, &change->spread, change);
		break;
	case SET_TABLE:
		say(change, "redirection table of");
		draw_queues(author, &change->spread, ONE_OF(1, 2, 8), change);
		break;
	case STOP_RX_QUEUE ... START_TX_QUEUE:
		draw_queue_change(author, &scene->ports[change->port], change);
		break;
	case CREATE_RULE ... DESTROY_RULE:
		change->value = below(author, RULES_A_PORT);
		for (unsigned int i = 0; i < RULES_A_PORT; i++)
			if (port->rules[change->value].exists == (change->kind == CREATE_RULE))
				change->value = (change->value + 1) % RULES_A_PORT;
		if (change->kind == CREATE_RULE)
			draw_rule(author, port, change);
		else
			say(change, "destroy rule %u", change->value);
		break;
	case FLUSH_RULES:
		say(change, "flush rules");
	}
}

void
draw_change(struct author *author, const struct scene *scene, struct change *change)
{
	*change = (struct change){.port = below(author, author->ports)};
	change->kind = draw_kind(author, scene, change->port);
	change->seed = random_next(&author->state);
	/* The others cannot report a failure, or are many calls. */
	change->fail_in_turn = one_in(author, 6) && change->kind != OPEN_PORT &&
			       change->kind != STOP_PORT && change->kind != CLOSE_PORT &&
			       change->kind != REMOVE_ADDRESS && change->kind != STOP_RX_QUEUE &&
			       change->kind != STOP_TX_QUEUE;
	draw_details(author, scene, change);
	change->fail_in_turn &= change->value != VLAN_CROWD;
}
