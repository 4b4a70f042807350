/* SPDX-License-Identifier: BSD-3-Clause */
#include "peers.h"

#include <fcntl.h>
#include <search.h>
#include <sys/file.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_cycles.h>

#include "priority.h"
#include "share.h"

#define PATIENCE_MS 1000
#define PORT_NUMBERS 32u

/* Linux walks a list of all locks at each call, so a port with more rules takes one for all. */
#define MAX_RULE_LOCKS 256u

/* The bytes that can be locked. Each verbs port has its own area of claims and of rules. */
#define NUMBER_BYTES 0
#define COPY_TABLE_BYTES PORT_NUMBERS
#define AREA_SIZE (INT64_C(1) << 52)
#define CLAIM_AREA(port) (AREA_SIZE * 2 * (port)->ib_port)
#define RULE_AREA(port) (CLAIM_AREA(port) + AREA_SIZE)

/* The first bytes of the claims. A lock on WHOLE_BYTE or beyond means that a port is in charge. */
enum {
	LATE_RULES_BYTE,
	STANDBY_BYTE,
	GATE_BYTE,
	WHOLE_BYTE
};

/* Then come rows of them, each with a byte for every UDP port and every TCP port. */
#define ROW_SIZE (INT64_C(2) << 16)

struct span {
	off_t start;
	off_t length;
};

/* A directory can have only read locks. They exclude nobody, but show in F_OFD_GETLK. */
static void
lock(const struct rdmapmd_port *port, struct span span, bool on)
{
	struct flock lock = {on ? F_RDLCK : F_UNLCK, SEEK_SET, span.start, span.length, 0};

	fcntl(port->steering.locks, F_OFD_SETLK, &lock);
}

/* The length of a lock that another port has within @span, or 0. */
static off_t
taken(const struct rdmapmd_port *port, struct span span)
{
	struct flock lock = {F_WRLCK, SEEK_SET, span.start, span.length, 0};

	if (fcntl(port->steering.locks, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_len;
}

static struct span
byte(off_t at)
{
	return (struct span){at, 1};
}

static struct span
claims_from(const struct rdmapmd_port *port, off_t first)
{
	return (struct span){CLAIM_AREA(port) + first, AREA_SIZE - first};
}

/* A process that is stopped between these two must not stop the others for good. */
static void
begin_turn(const struct rdmapmd_port *port)
{
	for (int ms = 0; ms < PATIENCE_MS && flock(port->steering.locks, LOCK_EX | LOCK_NB) != 0;
	     ms++)
		rte_delay_us_sleep(1000);
}

static void
end_turn(const struct rdmapmd_port *port)
{
	flock(port->steering.locks, LOCK_UN);
}

int
rdmapmd_peers_join(struct rdmapmd_port *port)
{
	struct rdmapmd_steering *steering = &port->steering;

	steering->locks = open(port->device->sysfs, O_RDONLY | O_CLOEXEC);
	if (steering->locks < 0)
		return rdmapmd_verbs_failure(port->name, "open the device in sysfs", errno);
	begin_turn(port);
	while (steering->number < PORT_NUMBERS - 1 &&
	       taken(port, byte(NUMBER_BYTES + steering->number)))
		steering->number++;
	lock(port, byte(NUMBER_BYTES + steering->number), true);
	end_turn(port);
	return 0;
}

void
rdmapmd_peers_leave(struct rdmapmd_port *port)
{
	if (port->steering.locks < 0)
		return;
	/* A child of fork() may have the descriptor too. */
	lock(port, (struct span){0, 0}, false);
	close(port->steering.locks);
}

/* The ports that are claimed on one address stand in three rows, so that overlaps are found. */
enum row {
	THIS_ADDRESS,
	SOME_ADDRESS,
	EVERY_ADDRESS
};

/* Lock the claimed ports in a row, or return whether another port has any of them. */
static bool
visit_row(const struct rdmapmd_port *port, const struct rdmapmd_ip_claim *ip, enum row row,
	  bool locking)
{
	const struct rdmapmd_claims *claims = &port->args.claims;
	const struct rdmapmd_port_claims *lists[] = {&claims->udp, &claims->tcp};
	struct span spans[2 * RDMAPMD_MAX_CLAIMS] = {{0, ROW_SIZE}};
	struct rdmapmd_match name = {0};
	unsigned int count = 0;
	bool found = false;
	off_t start;

	if (ip == NULL || !rdmapmd_claims_group(ip))
		rdmapmd_match_field(&name, HW_DST_MAC,
				    rdmapmd_bits_get(&port->filters.macs[0], 48));
	if (ip != NULL && row == THIS_ADDRESS)
		rdmapmd_match_field(&name, HW_IPV6_DST, rdmapmd_bits_get(ip->address, 128));
	start = CLAIM_AREA(port) +
		ROW_SIZE * (1 + rdmapmd_match_hash(&name, row) % (AREA_SIZE / ROW_SIZE - 1));
	for (size_t list = 0; list < RTE_DIM(lists); list++)
		for (const struct rdmapmd_port_range *range = lists[list]->ranges;
		     range < lists[list]->ranges + lists[list]->count; range++)
			spans[count++] = (struct span){list * ROW_SIZE / 2 + range->first,
						       range->last - range->first + 1};
	for (unsigned int i = 0; i < RTE_MAX(count, 1u); i++) {
		spans[i].start += start;
		if (locking)
			lock(port, spans[i], true);
		else
			found |= taken(port, spans[i]) != 0;
	}
	return found;
}

/* Lock all that a confined port claims, or return whether another port has any of it. */
static bool
visit_claims(const struct rdmapmd_port *port, bool locking)
{
	const struct rdmapmd_ip_claims *ips = &port->args.claims.ip;
	bool found = false;

	if (ips->count == 0)
		return visit_row(port, NULL, EVERY_ADDRESS, locking) ||
		       (!locking && visit_row(port, NULL, SOME_ADDRESS, false));
	for (const struct rdmapmd_ip_claim *ip = ips->addresses; ip < ips->addresses + ips->count;
	     ip++)
		found |= visit_row(port, ip, THIS_ADDRESS, locking) ||
			 visit_row(port, ip, locking ? SOME_ADDRESS : EVERY_ADDRESS, locking);
	return found;
}

int
rdmapmd_peers_take_charge(struct rdmapmd_port *port)
{
	int ret;

	begin_turn(port);
	if (taken(port, byte(CLAIM_AREA(port) + LATE_RULES_BYTE)) &&
	    (rdmapmd_confined(port) || !taken(port, byte(CLAIM_AREA(port) + WHOLE_BYTE)))) {
		ret = PMD_FAIL(EBUSY, port->name,
			       "the rte_flow rules of another port on the interface use the NIC "
			       "priorities that this port's filters need. Start this port before "
			       "those rules are made.");
	} else if (rdmapmd_confined(port)) {
		ret = visit_claims(port, false) || visit_claims(port, true);
	} else if (taken(port, byte(CLAIM_AREA(port) + GATE_BYTE))) {
		ret = PMD_FAIL(EBUSY, port->name,
			       "another port on the interface lists so many VLAN ids that the NIC "
			       "sends all others to the kernel. Give this one a mac= of its own.");
	} else {
		ret = taken(port, byte(CLAIM_AREA(port) + WHOLE_BYTE)) != 0;
		lock(port, byte(CLAIM_AREA(port) + (ret ? STANDBY_BYTE : WHOLE_BYTE)), true);
	}
	end_turn(port);
	return ret;
}

bool
rdmapmd_peers_use_gate(struct rdmapmd_port *port, bool on)
{
	begin_turn(port);
	on = on && !taken(port, byte(CLAIM_AREA(port) + STANDBY_BYTE));
	lock(port, byte(CLAIM_AREA(port) + GATE_BYTE), on);
	end_turn(port);
	return on;
}

void
rdmapmd_peers_resign(struct rdmapmd_port *port)
{
	lock(port, claims_from(port, STANDBY_BYTE), false);
}

/* In switchdev mode the ports of a device share their tables, so a table's byte is the device's. */
static struct span
held_byte(const struct rdmapmd_port *port, unsigned int bit)
{
	return byte(bit == RDMAPMD_LATE_RULES_BIT ? CLAIM_AREA(port) + LATE_RULES_BYTE
						  : COPY_TABLE_BYTES + bit);
}

/* Late rules may stand beside those of another port, but not beside its filters. */
uint16_t
rdmapmd_peers_offer(struct rdmapmd_port *port)
{
	uint16_t available = 0;

	begin_turn(port);
	for (unsigned int bit = 0; bit < RDMAPMD_PRIORITIES; bit++)
		if (!taken(port, bit == RDMAPMD_LATE_RULES_BIT ? claims_from(port, WHOLE_BYTE)
							       : held_byte(port, bit)))
			available |= RTE_BIT32(bit);
	return available;
}

void
rdmapmd_peers_hold(struct rdmapmd_port *port, uint16_t held)
{
	for (unsigned int bit = 0; bit < RDMAPMD_PRIORITIES; bit++)
		if ((held ^ port->steering.held) & RTE_BIT32(bit))
			lock(port, held_byte(port, bit), held & RTE_BIT32(bit));
	port->steering.held = held;
	end_turn(port);
}

static int
compare_hashes(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static struct span
rule_byte(const struct rdmapmd_port *port, uint64_t hash)
{
	return byte(RULE_AREA(port) + hash % AREA_SIZE);
}

/* A port locks before it looks, so of two that race, at least one sees the other. */
int
rdmapmd_peers_reserve(struct rdmapmd_port *port, uint64_t hash, bool shared)
{
	struct rdmapmd_steering *steering = &port->steering;
	void *key = (void *)(uintptr_t)hash;
	off_t length;

	if (tfind(key, &steering->reserved, compare_hashes) != NULL)
		return -EADDRINUSE;
	if (tsearch(key, &steering->reserved, compare_hashes) == NULL)
		return -ENOMEM;
	if (!shared)
		return 0;
	if (!steering->reserved_all) {
		steering->reserved_all = steering->reserved_count == MAX_RULE_LOCKS;
		lock(port,
		     steering->reserved_all ? (struct span){RULE_AREA(port), AREA_SIZE}
					    : rule_byte(port, hash),
		     true);
	}
	steering->reserved_count++;
	length = taken(port, rule_byte(port, hash));
	if (length == 0)
		return 0;
	rdmapmd_peers_unreserve(port, hash, true);
	return length == 1 ? -EEXIST : -EADDRINUSE;
}

void
rdmapmd_peers_unreserve(struct rdmapmd_port *port, uint64_t hash, bool shared)
{
	struct rdmapmd_steering *steering = &port->steering;

	tdelete((void *)(uintptr_t)hash, &steering->reserved, compare_hashes);
	if (!shared)
		return;
	if (--steering->reserved_count == 0) {
		lock(port, (struct span){RULE_AREA(port), AREA_SIZE}, false);
		steering->reserved_all = false;
	} else if (!steering->reserved_all) {
		lock(port, rule_byte(port, hash), false);
	}
}
