/* SPDX-License-Identifier: BSD-3-Clause */

#include "doorbell.h"

#include <inttypes.h>

#include "cq.h"
#include "queue_pair.h"

/* Either half of a register takes a doorbell. */
#define SEND_DOORBELLS (2 * REGISTERS_PER_PAGE)

static uint64_t
take_register(uint8_t *address)
{
	uint64_t *word = (uint64_t *)address;

	return __atomic_load_n(word, __ATOMIC_RELAXED) == 0
		       ? 0
		       : be64toh(__atomic_exchange_n(word, 0, __ATOMIC_ACQUIRE));
}

static void
check_doorbell(const struct doorbell_page *page, uint64_t doorbell)
{
	uint32_t number = doorbell_queue_number(doorbell);
	struct qp *qp = qp_find(page->object.context, number);

	if (qp == NULL || qp->page != page || qp->send.ring.size == 0) {
		violation("bad-doorbell",
			  "doorbell %#" PRIx64
			  " names QP %#x, which does not send through that page",
			  doorbell, number);
	} else {
		send_queue_check_doorbell(&qp->send, doorbell);
	}
}

void
doorbells_take(void)
{
	struct doorbell_page *page;
	struct qp *qp;

	OBJECTS_FOREACH(page, RDMAPMD_SIM_DOORBELL_PAGE) {
		page->rung = false;
		if (page->memory == NULL || !context_alive(page->object.context))
			continue;
		page->cq_rung |= take_register(page->memory + MLX5_CQ_DOORBELL) != 0;
		for (size_t i = 0; i < SEND_DOORBELLS; i++) {
			uint64_t doorbell = take_register(page->memory + SEND_REGISTERS_OFFSET +
							  i * REGISTER_SIZE / 2);

			if (doorbell == 0)
				continue;
			page->rung = true;
			page->object.port->counters.doorbells += !page->trapped;
			check_doorbell(page, doorbell);
		}
	}
	/* The register is plain memory, in which one QP's doorbell may have replaced another's. */
	OBJECTS_FOREACH(qp, RDMAPMD_SIM_QP)
		if (qp->page != NULL && qp->page->rung)
			send_queue_ring(&qp->send);
}

void
doorbells_arm_cqs(void)
{
	struct doorbell_page *page;
	struct verbs_cq *cq;

	OBJECTS_FOREACH(cq, RDMAPMD_SIM_CQ)
		if (cq->page->cq_rung)
			cq_take_arming(cq);
	OBJECTS_FOREACH(page, RDMAPMD_SIM_DOORBELL_PAGE)
		page->cq_rung = false;
}
