/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for completion queues and their channels. */
#ifndef SIM_VERBS_CQ_H
#define SIM_VERBS_CQ_H

#include "command.h"
#include "core/cq.h"

struct channel {
	struct object object;
	struct event_file events;
	int fd; /* The program's end; -1 once it has closed it. */
};

struct verbs_cq {
	struct object object;
	struct cq cq;
	struct channel *channel;
	struct doorbell_page *page;
	uint64_t user_handle;
};

command_handler create_comp_channel, create_cq, create_cq_ex, destroy_cq;

/* Call when the CQ doorbell of its page was written. */
void cq_take_arming(struct verbs_cq *owner);

/* The front end's cq_event. */
void cq_post_event(struct cq *cq, enum cq_event event);

/* The program has closed the channel's descriptor. */
void channel_close(struct channel *channel);

#endif
