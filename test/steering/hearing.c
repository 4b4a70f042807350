/* SPDX-License-Identifier: BSD-3-Clause */

/* Holds what became of a frame against the interpreter's verdicts, and words a fault. */

#include <stdio.h>
#include <string.h>

#include "stage.h"

#define ALL_QUEUES ((1U << RX_QUEUES) - 1)

struct hearing {
	const struct verdict *verdicts[2];
	const struct sightings *seen;
	unsigned int unwatched[NOBODY]; /* By receiver, queues whose frames may go unseen. */
	unsigned int stopped[NOBODY];	/* Their frames may also go to another queue. */
};

void
complain(const char *format, ...)
{
	char *fault = stage->outcome.fault;
	size_t length = strlen(fault);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(fault + length, sizeof(stage->outcome.fault) - length, format, arguments);
	va_end(arguments);
}

static bool
agrees(const struct hearing *hearing, const struct delivery *due, const struct delivery *seen)
{
	return due->receiver == seen->receiver && due->mark == seen->mark &&
	       due->hash == seen->hash &&
	       (due->queue == seen->queue || (hearing->stopped[due->receiver] >> due->queue & 1)) &&
	       (due->digest == seen->digest || due->digest == 0);
}

/* Can the roles from this one on account for exactly the deliveries in `left`? */
static bool
explains(const struct hearing *hearing, unsigned int role, unsigned int left)
{
	bool may_be_idle = false;

	if (role == ROLES)
		return left == 0;
	for (unsigned int side = 0; side < RTE_DIM(hearing->verdicts); side++) {
		const struct verdict *verdict = hearing->verdicts[side];
		bool has_options = false;

		for (unsigned int i = 0; i < verdict->count; i++) {
			const struct delivery *due = &verdict->options[i].delivery;

			if (verdict->options[i].role != role)
				continue;
			has_options = true;
			may_be_idle |= due->receiver == NOBODY ||
				       (hearing->unwatched[due->receiver] >> due->queue & 1);
			for (unsigned int seen = 0; seen < hearing->seen->count; seen++)
				if ((left >> seen & 1) &&
				    agrees(hearing, due, &hearing->seen->deliveries[seen]) &&
				    explains(hearing, role + 1, left & ~(1U << seen)))
					return true;
		}
		may_be_idle |= !has_options;
	}
	return may_be_idle && explains(hearing, role + 1, left);
}

static void
tell_deliveries(const struct delivery *deliveries, unsigned int count, const struct sample *sample)
{
	if (count == 0)
		complain(" nothing");
	for (const struct delivery *at = deliveries; at < deliveries + count; at++) {
		complain(at == deliveries ? " " : " and ");
		if (at->receiver < PORTS)
			complain("port %u queue %u", at->receiver, at->queue);
		else
			complain(at->receiver == THE_KERNEL ? "the kernel" : "the wire");
		if (at->mark != 0)
			complain(at->mark == FLAGGED ? " flagged" : " mark %u", at->mark);
		if (at->hash != 0)
			complain(" hash %08x", at->hash);
		if (at->digest != sample->digest)
			complain(" edited to %08x", at->digest);
	}
}

static void
tell_verdict(const char *title, const struct verdict *verdict, const struct sample *sample)
{
	complain("\n    %-8s", title);
	for (unsigned int i = 0; i < verdict->count; i++) {
		const struct option *option = &verdict->options[i];

		if (i != 0)
			complain(option->role == option[-1].role ? " or" : "; and a copy for");
		tell_deliveries(&option->delivery, option->delivery.receiver != NOBODY, sample);
	}
}

static void
tell_datagram(const struct datagram *ip)
{
	complain(", IPv%u %#x > %#x ttl %u protocol %u%s ports %u > %u spi %u", ip->ipv6 ? 6 : 4,
		 ip->source, ip->destination, ip->ttl, ip->protocol,
		 ip->fragment != WHOLE ? " fragment" : "", ip->source_port, ip->destination_port,
		 ip->words[0]);
}

static void
tell_fault(const struct hearing *hearing, const struct moment *moment, const struct probe *probe)
{
	const struct sample *sample = &samples[probe->sample];
	const struct shape *shape = &sample->shape;

	if (hearing->verdicts[0] != hearing->verdicts[1])
		complain("After command %u of %u", moment->command, stage->outcome.commands);
	else
		complain("After the call");
	complain(", a frame for " RTE_ETHER_ADDR_PRT_FMT, RTE_ETHER_ADDR_BYTES(shape->destination));
	if (probe->sender != FROM_THE_WIRE)
		complain(" that port %u sends on queue %u", probe->sender, probe->queue);
	if (shape->tags != 0)
		complain(", %s %u", shape->service_tag ? "802.1ad" : "VLAN", shape->tci[0]);
	if (shape->ether_type != 0)
		complain(", type %#x", shape->ether_type);
	else
		tell_datagram(&shape->outer);
	if (shape->tunnel != NO_TUNNEL)
		tell_datagram(&shape->inner);
	complain("\n    went to ");
	tell_deliveries(hearing->seen->deliveries, hearing->seen->count, sample);
	tell_verdict("not to", hearing->verdicts[0], sample);
	if (hearing->verdicts[0] != hearing->verdicts[1])
		tell_verdict("nor to", hearing->verdicts[1], sample);
}

static bool
is_lawful(struct hearing *hearing, const struct moment *moment, bool last)
{
	const struct change *change = &stage->change;
	const struct scene *final = scene_now();

	for (unsigned int i = 0; i < PORTS; i++)
		hearing->unwatched[i] = hearing->stopped[i] =
			final->ports[i].stopped_rx |
			(last ? 0
			      : stage->before.ports[i].stopped_rx |
					 stage->after.ports[i].stopped_rx);
	/* What a port receives as it stops is lost, and one that starts cannot yet be polled. */
	if (!last && (!final->world.ports[change->port].started ||
		      (change->kind == START_PORT && moment->overflowed)))
		hearing->unwatched[change->port] = ALL_QUEUES;
	if (hearing->seen->count == 0 &&
	    (hearing->verdicts[0]->may_vanish || hearing->verdicts[1]->may_vanish))
		return true;
	return explains(hearing, TAKER, (1U << hearing->seen->count) - 1);
}

void
judge_probe(unsigned int index)
{
	static struct verdict before, after;
	const struct probe *probe = &stage->attempt.probes[index];
	const struct verdict *final = stage->outcome.error == 0 ? &after : &before;

	judge_probe_in(&stage->before, probe, &before);
	judge_probe_in(&stage->after, probe, &after);
	/* A wrong end comes first: it would make the moments before it look wrong too. */
	for (unsigned int i = 0; i < stage->moment_count; i++) {
		const struct moment *moment = &stage->moments[(i ?: stage->moment_count) - 1];
		struct hearing hearing = {{i == 0 ? final : &before, i == 0 ? final : &after},
					  &moment->probes[index]};

		if (hearing.seen->offered && !is_lawful(&hearing, moment, i == 0)) {
			stage->outcome.culprit = *probe;
			tell_fault(&hearing, moment, probe);
			return;
		}
	}
}

void
judge_probe_in(const struct scene *scene, const struct probe *probe, struct verdict *verdict)
{
	if (probe->sender == FROM_THE_WIRE)
		judge_received(&scene->world, &samples[probe->sample], verdict);
	else
		judge_sent(&scene->world.ports[probe->sender], &samples[probe->sample], verdict);
}
