/* SPDX-License-Identifier: BSD-3-Clause */

#include "meaning.h"

#include <limits.h>
#include <string.h>

#define EACH_TERM(term, rule)                           \
	for (const struct term *term = (rule)->pattern; \
	     term < (rule)->pattern + MAX_TERMS && term->type != ITEM_TYPE(END); term++)

const struct rte_ether_addr addresses[ADDRESSES] = {
	[OF_INTERFACE] = {{2, 0, 0, 0, 0xaf, 0}},
	[OF_FIRST_PORT] = {{2, 0, 0, 0, 0x0a, 1}},
	[OF_SECOND_PORT] = {{2, 0, 0, 0, 0x0a, 2}},
	[OF_STRANGER] = {{2, 0, 0, 0, 0x0b, 0}},
	[OF_EVERYONE] = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}},
	[OF_FEED] = {{1, 0, 0x5e, 1, 1, 1}},
	[OF_OTHER_FEED] = {{1, 0, 0x5e, 1, 1, 2}},
	[OF_IPV6_NODES] = {{0x33, 0x33, 0, 0, 0, 1}},
	[OF_LACP] = {{1, 0x80, 0xc2, 0, 0, 2}},
};

const uint8_t keys[KEYS][RSS_KEY_SIZE] = {
	[DEFAULT_KEY] = {0x2c, 0xc6, 0x81, 0xd1, 0x5b, 0xdb, 0xf4, 0xf7, 0xfc, 0xa2,
			 0x83, 0x19, 0xdb, 0x1a, 0x3e, 0x94, 0x6b, 0x9e, 0x38, 0xd9,
			 0x2c, 0x9c, 0x03, 0xd1, 0xad, 0x99, 0x44, 0xa7, 0xd9, 0x56,
			 0x3d, 0x59, 0x06, 0x3c, 0x25, 0xf3, 0xfc, 0x1f, 0xdc, 0x2a},
	[OTHER_KEY] = {"any forty bytes will do for another key"},
	[SYMMETRIC_KEY] = {0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a,
			   0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a,
			   0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a,
			   0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a, 0x6d, 0x5a},
};

/* ---- Patterns ---- */

static bool
term_holds(const struct term *term, const struct header *header)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < term->size; i++)
		value = value << 8 | header->bytes[term->offset + i];
	if (term->type == ITEM_TYPE(ETH) && term->offset == HAS_VLAN_AT)
		return value == term->value;
	if (term->last != 0)
		return value >= term->value && value <= term->last;
	return (value & term->mask) == (term->value & term->mask);
}

/* The items meet the headers in order. A pattern may leave out Ethernet and tags. */
bool
rule_matches(const struct flow_rule *rule, const struct sample *sample)
{
	const struct header *header = sample->headers;

	EACH_TERM(term, rule) {
		if (term->type == ITEM_TYPE(VOID))
			continue;
		while (header->type != term->type &&
		       (header->type == ITEM_TYPE(ETH) || header->type == ITEM_TYPE(VLAN)))
			header++;
		if (header->type != term->type || !term_holds(term, header++))
			return false;
	}
	return true;
}

/* 0 beyond IP, 1 at IP and 2 at Ethernet. With RSS at level 2, the inner headers count. */
unsigned int
rule_depth(const struct flow_rule *rule)
{
	unsigned int outer = 2, inner = 2, *layer = &outer;

	EACH_TERM(term, rule) {
		bool ip = term->type == ITEM_TYPE(IPV4) || term->type == ITEM_TYPE(IPV6);

		if (term->type == ITEM_TYPE(VXLAN) || (ip && outer == 1))
			outer = 0, layer = &inner;
		if (ip)
			*layer = 1;
		else if (*layer == 1 && term->type != ITEM_TYPE(VOID))
			*layer = 0;
	}
	return rule->spread.inner ? inner : outer;
}

bool
rule_names_group(const struct flow_rule *rule)
{
	EACH_TERM(term, rule) {
		uint64_t named = term->value & term->mask;

		if (term == rule->pattern && term->type == ITEM_TYPE(ETH) && term->offset == 0 &&
		    (named >> 40 & 1))
			return true;
		if (term->type == ITEM_TYPE(IPV4) && term->offset == 16 && IN_MULTICAST(named))
			return true;
	}
	return false;
}

bool
rule_needs_matcher(const struct flow_rule *rule)
{
	EACH_TERM(term, rule)
		if ((term->type == ITEM_TYPE(ETH) && term->offset == HAS_VLAN_AT &&
		     term->value == 0) ||
		    (term->type == ITEM_TYPE(IPV4) && term->offset == TTL_AT) ||
		    (term->type == ITEM_TYPE(ESP) && term->size != 0))
			return true;
	return rule->ending == SENDS_TO_KERNEL;
}

/* Only a matcher rule sees that a frame has no tag. */
bool
mark_needs_matcher(const struct wishes *port, const struct flow_rule *rule)
{
	return rule_needs_matcher(rule) || (port->vlan_filter && (port->vlans & 1) &&
					    !port->promiscuous && !port->all_multicast);
}

bool
rule_names_unicast_ip(const struct flow_rule *rule)
{
	EACH_TERM(term, rule) {
		if (term->type == ITEM_TYPE(IPV4))
			return term->offset == 16 && !IN_MULTICAST(term->value);
		if (term->type == ITEM_TYPE(IPV6))
			return false;
	}
	return false;
}

static bool
names_other_than_ip(const struct flow_rule *rule)
{
	const struct term *first = rule->pattern;

	return first->type == ITEM_TYPE(ETH) && first->offset == 12 &&
	       first->value != RTE_ETHER_TYPE_IPV4 && first->value != RTE_ETHER_TYPE_IPV6;
}

bool
rule_has_item(const struct flow_rule *rule, enum rte_flow_item_type type)
{
	EACH_TERM(term, rule)
		if (term->type == type)
			return true;
	return false;
}

/* ---- What a port may take ---- */

static bool
for_group(const struct sample *sample)
{
	return sample->destination >= OF_EVERYONE;
}

static bool
claims_addresses(const struct claims *claims)
{
	return claims->ipv4[0] != 0 || claims->ipv6 != 0;
}

static bool
claims_ports(const struct claims *claims)
{
	return claims->udp[0] != 0 || claims->tcp[0] != 0;
}

static bool
claims_packets(const struct claims *claims)
{
	return claims_addresses(claims) || claims_ports(claims);
}

bool
port_is_confined(const struct wishes *port)
{
	return port->claims->mac != OF_INTERFACE || claims_packets(port->claims);
}

bool
port_owns(const struct wishes *port, const struct sample *sample)
{
	const struct claims *claims = port->claims;
	const struct datagram *ip = &sample->shape.outer;
	const uint16_t *range = ip->protocol == IPPROTO_TCP ? claims->tcp : claims->udp;
	bool has_ports = (ip->protocol == IPPROTO_TCP || ip->protocol == IPPROTO_UDP) &&
			 ip->fragment == WHOLE;
	bool named =
		ip->ipv6 ? ip->destination == claims->ipv6
			 : ip->destination == claims->ipv4[0] || ip->destination == claims->ipv4[1];

	if (!claims_packets(claims))
		return !port_is_confined(port) || sample->destination == claims->mac;
	if (sample->shape.ether_type != 0 || (claims_addresses(claims) && !named))
		return false;
	if (claims_ports(claims) &&
	    !(has_ports && ip->destination_port >= range[0] && ip->destination_port <= range[1]))
		return false;
	return sample->destination == claims->mac || (named && IN_MULTICAST(ip->destination));
}

/* A confined port's rule gets copies of some frames that are not the port's own. */
static bool
rule_copies(const struct wishes *port, const struct flow_rule *rule, const struct sample *sample)
{
	bool tunnel = rule_has_item(rule, ITEM_TYPE(VXLAN)) || rule_has_item(rule, ITEM_TYPE(VOID));

	if (rule->ending != DELIVERS || rule->edits != 0 || rule_needs_matcher(rule))
		return false;
	if (names_other_than_ip(rule))
		return for_group(sample) || claims_packets(port->claims);
	return for_group(sample) &&
	       (rule_names_group(rule) || (rule_has_item(rule, ITEM_TYPE(ICMP6)) && !tunnel));
}

bool
rule_reaches(const struct wishes *port, const struct flow_rule *rule, const struct sample *sample)
{
	return rule_matches(rule, sample) &&
	       (port_owns(port, sample) || rule_copies(port, rule, sample));
}

/* ---- Filters ---- */

static bool
ranges_meet(const uint16_t *a, const uint16_t *b)
{
	return a[0] != 0 && b[0] != 0 && a[0] <= b[1] && b[0] <= a[1];
}

static bool
claims_unicast(const struct claims *claims)
{
	return !IN_MULTICAST(claims->ipv4[0]);
}

static bool
claims_meet(const struct claims *a, const struct claims *b)
{
	bool same_mac = a->mac == b->mac && claims_unicast(a) && claims_unicast(b);
	bool addresses_meet = same_mac && (!claims_addresses(a) || !claims_addresses(b) ||
					   (a->ipv6 != 0 && a->ipv6 == b->ipv6));

	for (const uint32_t *ours = a->ipv4; ours < a->ipv4 + RTE_DIM(a->ipv4); ours++)
		if (*ours != 0 && (*ours == b->ipv4[0] || *ours == b->ipv4[1]))
			addresses_meet |= same_mac || IN_MULTICAST(*ours);
	return addresses_meet && (!claims_ports(a) || !claims_ports(b) ||
				  ranges_meet(a->udp, b->udp) || ranges_meet(a->tcp, b->tcp));
}

void
settle_standing(const struct world *world, struct wishes *port)
{
	if (!port->started || port->isolated || port->claims->copy) {
		port->standing = TAKES_NOTHING;
	} else if (port->standing == TAKES_NOTHING) {
		enum standing standing = IN_CHARGE;

		for (const struct wishes *other = world->ports; other < world->ports + PORTS;
		     other++)
			if (other->standing == IN_CHARGE &&
			    port_is_confined(other) == port_is_confined(port) &&
			    claims_meet(other->claims, port->claims))
				standing = STANDS_BY;
		port->standing = standing;
	}
}

/* If the port's filters want the frame, do they get only a copy? */
static bool
gets_copy(const struct wishes *port, const struct sample *sample)
{
	return port->claims->copy || !port_owns(port, sample) ||
	       (port->standing == STANDS_BY && !port_is_confined(port) && for_group(sample));
}

static bool
passes_vlans(const struct wishes *port, const struct sample *sample)
{
	const struct shape *shape = &sample->shape;
	unsigned int id = shape->tags != 0 ? shape->tci[0] & 0xfff : 0;

	if (!port->vlan_filter || port->vlans == 0 || port->promiscuous ||
	    (port->all_multicast && for_group(sample)))
		return true;
	return !shape->service_tag && (port->vlans >> (id == VLAN_CROWD ? 63 : id) & 1);
}

static bool
filters_want(const struct wishes *port, const struct sample *sample)
{
	bool listed = port->listed >> sample->destination & 1;

	if (!port->started || port->isolated || !passes_vlans(port, sample))
		return false;
	if (port_is_confined(port) ? port_owns(port, sample) : port->promiscuous)
		return true;
	if (!for_group(sample))
		return listed && !port_is_confined(port);
	if (listed || port->all_multicast)
		return true;
	if (sample->destination == OF_EVERYONE)
		return port->claims->mac != OF_INTERFACE || !port_is_confined(port);
	return sample->destination == OF_IPV6_NODES && !port_is_confined(port);
}

/* ---- Deliveries ---- */

const struct frame *
encapsulate(const struct flow_rule *rule, const uint8_t *inner, unsigned int length)
{
	return craft(SHAPE(&addresses[OF_STRANGER],
			   .outer = {.source = 1,
				     .destination = 2,
				     .source_port = 1,
				     .destination_port = VXLAN_PORT,
				     .no_udp_checksum = true,
				     .words = {0x08000000, rule->value << 8}},
			   .length = 50 + length, .payload = inner));
}

/* Returns the digest of the frame that the edits make, and leaves its headers in `shape`. */
static uint32_t
edit(const struct flow_rule *rule, struct shape *shape)
{
	static struct rte_ether_addr mac;
	struct datagram *ip = &shape->outer;
	const struct frame *frame;
	uint8_t inner[SAMPLE_LENGTH];

	mac = (struct rte_ether_addr){{2, 0, 0, 0, 0, rule->value}};
	if (rule->edits & DECAPSULATES)
		*shape = (struct shape){&inner_address, .outer = shape->inner,
					.payload = shape->payload,
					.length = SAMPLE_LENGTH - (craft(shape)->l3[INNER] - 14)};
	shape->source = rule->edits & SETS_SOURCE_MAC ? &mac : shape->source;
	shape->destination = rule->edits & SETS_DESTINATION_MAC ? &mac : shape->destination;
	ip->source = rule->edits & SETS_SOURCE_IP ? rule->value : ip->source;
	ip->destination = rule->edits & SETS_DESTINATION_IP ? rule->value : ip->destination;
	ip->ttl = rule->edits & SETS_TTL ? rule->value : ip->ttl;
	ip->traffic_class = rule->edits & SETS_DSCP ? rule->value << 2 : ip->traffic_class;
	ip->source_port = rule->edits & SETS_SOURCE_PORT ? rule->value : ip->source_port;
	frame = craft(shape);
	if (rule->edits & ENCAPSULATES)
		frame = encapsulate(rule, memcpy(inner, frame->bytes, SAMPLE_LENGTH),
				    SAMPLE_LENGTH);
	/* A fragment's transport header is not the NIC's to mend. */
	return ip->fragment != WHOLE ? 0 : digest_of(frame->bytes, frame->length);
}

static uint32_t
hash(const struct spread *spread, const struct shape *shape, bool names_esp)
{
	struct datagram ip = spread->inner ? shape->inner : shape->outer;
	bool esp = ip.protocol == IPPROTO_ESP || (names_esp && (spread->types & RTE_ETH_RSS_ESP));
	uint64_t tcp = ip.ipv6 ? RTE_ETH_RSS_NONFRAG_IPV6_TCP : RTE_ETH_RSS_NONFRAG_IPV4_TCP;
	uint64_t udp = ip.ipv6 ? RTE_ETH_RSS_NONFRAG_IPV6_UDP : RTE_ETH_RSS_NONFRAG_IPV4_UDP;
	uint64_t transport = esp			  ? RTE_ETH_RSS_ESP
			     : ip.protocol == IPPROTO_TCP ? tcp
			     : ip.protocol == IPPROTO_UDP ? udp
							  : 0;

	if (shape->ether_type != 0 ||
	    !(spread->types & (transport | (ip.ipv6 ? RTE_ETH_RSS_IPV6 : RTE_ETH_RSS_IPV4))))
		return 0;
	if (esp) {
		ip.source_port = ip.words[0] >> 16;
		ip.destination_port = ip.words[0];
	}
	return flow_hash(keys[spread->key], &ip,
			 (spread->types & transport) && ip.fragment == WHOLE);
}

/* One frame's way through one port. */
struct journey {
	const struct wishes *port;
	unsigned int number; /* The port's. */
	const struct sample *sample;
	bool egress;
	unsigned int count;
	struct stop {
		const struct flow_rule *rule; /* NULL where no rule takes the frame. */
		enum ending ending;
		uint32_t mark;
		uint32_t priority; /* In group 0. */
	} stops[256];
};

static struct delivery
delivery_at(const struct journey *journey, const struct stop *stop)
{
	const struct wishes *port = journey->port;
	struct delivery delivery = {journey->number, 0, stop->mark, 0, journey->sample->digest};
	const struct spread *spread = stop->rule != NULL ? &stop->rule->spread : &port->spread;
	struct shape shape = journey->sample->shape;

	if (stop->rule != NULL && stop->rule->edits != 0)
		delivery.digest = edit(stop->rule, &shape);
	if (journey->egress)
		return (struct delivery){THE_WIRE, .digest = delivery.digest};
	if (stop->rule != NULL || port->claims->copy || port_owns(port, journey->sample))
		delivery.hash =
			hash(spread, &shape,
			     stop->rule != NULL && rule_has_item(stop->rule, ITEM_TYPE(ESP)));
	delivery.queue = spread->queues[delivery.hash % TABLE_SIZE % spread->count];
	return delivery;
}

/* ---- Rules ---- */

static bool
is_passthru_copy(const struct journey *journey, const struct flow_rule *rule)
{
	return rule->passthru && rule->ending == DELIVERS && !journey->port->claims->copy &&
	       port_owns(journey->port, journey->sample);
}

bool
rule_only_marks(const struct flow_rule *rule)
{
	return rule->exists && rule->ending == GOES_ON && !rule->egress;
}

static bool
applies(const struct journey *journey, const struct flow_rule *rule, uint32_t group)
{
	if (!rule->exists || rule->egress != journey->egress || rule->group != group ||
	    rule_only_marks(rule) || is_passthru_copy(journey, rule))
		return false;
	return journey->egress ? rule_matches(rule, journey->sample)
			       : rule_reaches(journey->port, rule, journey->sample);
}

static void
add_stop(struct journey *journey, struct stop stop)
{
	assert_true(journey->count < RTE_DIM(journey->stops));
	journey->stops[journey->count++] = stop;
}

/* A frame that has no mark yet gets that of the earliest rule that only marks. */
static void
end_at(struct journey *journey, struct stop stop)
{
	bool taken = stop.rule != NULL ? port_owns(journey->port, journey->sample)
				       : !gets_copy(journey->port, journey->sample);
	bool may_inherit = stop.mark == 0 && (taken || journey->port->claims->copy) &&
			   (stop.rule == NULL || !stop.rule->passthru);
	bool marked = false;

	for (uint32_t priority = 0; may_inherit && priority <= stop.priority && !marked;
	     priority++) {
		EACH_RULE(rule, journey->port) {
			if (!rule_only_marks(rule) || rule->priority != priority ||
			    !rule_matches(rule, journey->sample))
				continue;
			add_stop(journey,
				 (struct stop){stop.rule, stop.ending, rule->mark, stop.priority});
			marked |= !(stop.rule == NULL && for_group(journey->sample) &&
				    rule_names_unicast_ip(rule) &&
				    mark_needs_matcher(journey->port, rule));
		}
	}
	if (!marked)
		add_stop(journey, stop);
}

/* Tries each rule that ties for first. */
static void
follow(struct journey *journey, uint32_t group, struct stop so_far)
{
	unsigned int places[RULES_A_PORT], first = UINT_MAX;

	for (unsigned int i = 0; i < RULES_A_PORT; i++) {
		const struct flow_rule *rule = &journey->port->rules[i];

		places[i] =
			applies(journey, rule, group)
				? (rule->priority * 2 + !rule->passthru) * DEPTHS + rule_depth(rule)
				: UINT_MAX;
		first = RTE_MIN(first, places[i]);
	}
	if (first == UINT_MAX) {
		so_far.ending = group == 0 || journey->egress ? GOES_ON : DROPS;
		so_far.priority = group == 0 ? PRIORITIES : so_far.priority;
		end_at(journey, so_far);
		return;
	}
	for (unsigned int i = 0; i < RULES_A_PORT; i++) {
		const struct flow_rule *rule = &journey->port->rules[i];
		struct stop next = {NULL, rule->ending, rule->mark ?: so_far.mark,
				    group == 0 ? rule->priority : so_far.priority};

		if (places[i] != first)
			continue;
		if (rule->ending == JUMPS) {
			follow(journey, rule->target, next);
		} else {
			next.rule = rule;
			end_at(journey, next);
		}
	}
}

static void
travel(struct journey *journey, const struct wishes *port, unsigned int number,
       const struct sample *sample, bool egress)
{
	journey->port = port;
	journey->number = number;
	journey->sample = sample;
	journey->egress = egress;
	journey->count = 0;
	if (port->started)
		follow(journey, 0, (struct stop){0});
}

#define EACH_STOP(at, journey)                                                                   \
	for (const struct stop *at = (journey)->stops; at < (journey)->stops + (journey)->count; \
	     at++)

/* ---- Between the ports ---- */

static void
allow(struct verdict *verdict, unsigned int role, struct delivery delivery)
{
	struct option option = {role, delivery};

	for (unsigned int i = 0; i < verdict->count; i++)
		if (memcmp(&verdict->options[i], &option, sizeof(option)) == 0)
			return;
	assert_true(verdict->count < RTE_DIM(verdict->options));
	verdict->options[verdict->count++] = option;
}

static void
allow_nothing(struct verdict *verdict, unsigned int role)
{
	allow(verdict, role, (struct delivery){NOBODY});
}

static void
allow_kernel(struct verdict *verdict, const struct sample *sample)
{
	allow(verdict, TAKER, (struct delivery){THE_KERNEL, .digest = sample->digest});
}

static bool
leaves_to_bond(const struct world *world, const struct journey *journey)
{
	return world->host == BONDED_HOST && journey->port->started &&
	       journey->sample->shape.ether_type == RTE_ETHER_TYPE_SLOW &&
	       !journey->port->lacp_by_user;
}

static bool
may_take(const struct world *world, const struct journey *journey)
{
	return journey->port->started && !journey->port->claims->copy &&
	       port_owns(journey->port, journey->sample) && !leaves_to_bond(world, journey);
}

/* Among the ports whose filters would take a frame, the highest rank gets it. */
enum rank {
	UNWANTED,
	AS_STANDBY,
	AS_UNCONFINED,
	AS_CONFINED
};

static enum rank
filter_rank(const struct world *world, const struct journey *journey)
{
	const struct wishes *port = journey->port;

	if (!may_take(world, journey) || gets_copy(port, journey->sample) ||
	    !filters_want(port, journey->sample))
		return UNWANTED;
	if (port->standing == STANDS_BY)
		return AS_STANDBY;
	return port_is_confined(port) ? AS_CONFINED : AS_UNCONFINED;
}

static void
judge_filters(struct verdict *verdict, const struct world *world, const struct journey *journeys)
{
	enum rank best = UNWANTED;

	for (const struct journey *journey = journeys; journey < journeys + PORTS; journey++)
		best = RTE_MAX(best, filter_rank(world, journey));
	if (best == UNWANTED)
		allow_kernel(verdict, journeys->sample);
	for (const struct journey *journey = journeys; journey < journeys + PORTS; journey++)
		EACH_STOP(stop, journey)
			if (best != UNWANTED && filter_rank(world, journey) == best &&
			    stop->ending == GOES_ON)
				allow(verdict, TAKER, delivery_at(journey, stop));
}

static void
judge_taker(struct verdict *verdict, const struct world *world, const struct journey *journeys)
{
	bool ruled = false;

	for (const struct journey *journey = journeys; journey < journeys + PORTS; journey++) {
		if (leaves_to_bond(world, journey))
			allow_kernel(verdict, journey->sample);
		if (!may_take(world, journey) || journey->stops->ending == GOES_ON)
			continue;
		EACH_STOP(stop, journey) {
			if (stop->ending == DELIVERS)
				allow(verdict, TAKER, delivery_at(journey, stop));
			else if (stop->ending == SENDS_TO_KERNEL)
				allow_kernel(verdict, journey->sample);
			else
				allow_nothing(verdict, TAKER);
		}
		ruled = true;
	}
	if (!ruled)
		judge_filters(verdict, world, journeys);
}

/* Might another port take the frame before this one can copy it? A standby's copies come late. */
static bool
is_contested(const struct world *world, const struct journey *journeys, unsigned int number)
{
	bool late = world->ports[number].standing == STANDS_BY &&
		    !port_is_confined(&world->ports[number]);

	for (const struct journey *other = journeys; other < journeys + PORTS; other++) {
		if (leaves_to_bond(world, other))
			return true;
		if (other->number != number && may_take(world, other) &&
		    (other->stops->ending != GOES_ON ||
		     ((late || world->crowded) && other->stops->mark != 0) ||
		     (late && port_is_confined(other->port))))
			return true;
	}
	return false;
}

static void
judge_copy(struct verdict *verdict, const struct world *world, const struct journey *journeys,
	   unsigned int number)
{
	const struct journey *journey = &journeys[number];
	struct wishes lax = *journey->port;

	/* A rule that copies cannot tell an 802.1ad tag from none. */
	lax.vlan_filter &= !(journey->sample->shape.service_tag && (lax.vlans & 1));
	EACH_STOP(stop, journey) {
		if (stop->ending == GOES_ON && filters_want(&lax, journey->sample))
			allow(verdict, COPY_FOR(number), delivery_at(journey, stop));
		if (stop->ending == GOES_ON ? filters_want(journey->port, journey->sample)
					    : stop->ending == DELIVERS && !may_take(world, journey))
			allow(verdict, COPY_FOR(number), delivery_at(journey, stop));
		else
			allow_nothing(verdict, COPY_FOR(number));
	}
	if (is_contested(world, journeys, number))
		allow_nothing(verdict, COPY_FOR(number));
}

static void
judge_passthru(struct verdict *verdict, const struct world *world, const struct journey *journeys,
	       unsigned int number, uint32_t priority)
{
	const struct journey *journey = &journeys[number];
	unsigned int role = PASSTHRU_FOR(number, priority), deepest = DEPTHS;

	for (unsigned int level = 0; level < DEPTHS && deepest == DEPTHS; level++) {
		EACH_RULE(rule, journey->port) {
			if (!rule->exists || !is_passthru_copy(journey, rule) ||
			    rule->priority != priority || rule_depth(rule) != level ||
			    !rule_matches(rule, journey->sample))
				continue;
			deepest = level;
			if (journey->stops->priority >= priority)
				allow(verdict, role,
				      delivery_at(journey,
						  &(struct stop){rule, .mark = rule->mark}));
			if (is_contested(world, journeys, number))
				allow_nothing(verdict, role);
		}
	}
}

/* A virtual function hears the addresses that are listed, and if trusted any that are asked for. */
static bool
is_heard(const struct world *world, const struct sample *sample)
{
	if (world->host < TRUSTED_VF || sample->destination == OF_INTERFACE ||
	    sample->destination == OF_EVERYONE)
		return true;
	for (const struct wishes *port = world->ports; port < world->ports + PORTS; port++) {
		if (!port->started)
			continue;
		if (port->listed >> sample->destination & 1)
			return true;
		if (world->host == TRUSTED_VF && ((port->promiscuous && !port_is_confined(port)) ||
						  (port->all_multicast && for_group(sample))))
			return true;
	}
	return false;
}

void
judge_received(const struct world *world, const struct sample *sample, struct verdict *verdict)
{
	struct journey journeys[PORTS];

	verdict->count = 0;
	verdict->may_vanish = !is_heard(world, sample);
	for (unsigned int i = 0; i < PORTS; i++)
		travel(&journeys[i], &world->ports[i], i, sample, false);
	judge_taker(verdict, world, journeys);
	for (unsigned int i = 0; i < PORTS; i++) {
		const struct wishes *port = &world->ports[i];

		if (!port->started)
			continue;
		if (gets_copy(port, sample))
			judge_copy(verdict, world, journeys, i);
		for (uint32_t priority = 0; priority < PRIORITIES; priority++)
			judge_passthru(verdict, world, journeys, i, priority);
	}
}

void
judge_sent(const struct wishes *port, const struct sample *sample, struct verdict *verdict)
{
	struct journey journey;

	verdict->count = 0;
	verdict->may_vanish = false;
	travel(&journey, port, 0, sample, true);
	EACH_STOP(stop, &journey) {
		if (stop->ending == DROPS)
			allow_nothing(verdict, TAKER);
		else
			allow(verdict, TAKER, delivery_at(&journey, stop));
	}
}
