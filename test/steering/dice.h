/* SPDX-License-Identifier: BSD-3-Clause */

/* What drawing frames and drawing changes have in common. */
#ifndef DICE_H
#define DICE_H

#include "story.h"

#define HOST RTE_IPV4(192U, 0, 2, 2)
#define FEED RTE_IPV4(239U, 1, 1, 1)
#define ONE_OF(...)                                       \
	({                                                \
		const uint64_t values_[] = {__VA_ARGS__}; \
		values_[below(author, RTE_DIM(values_))]; \
	})

static inline unsigned int
below(struct author *author, unsigned int bound)
{
	return random_next(&author->state) % bound;
}

static inline bool
one_in(struct author *author, unsigned int count)
{
	return below(author, count) == 0;
}

#endif
