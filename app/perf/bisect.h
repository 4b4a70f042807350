/* SPDX-License-Identifier: BSD-3-Clause */

/* The arithmetic of RFC 2544's throughput search. Rates are packets a second. */
#ifndef BISECT_H
#define BISECT_H

#include <stdbool.h>

struct bisection {
	/* The highest rate that has passed, or 0. */
	double passed;
	/* No rate above this is worth a trial. The first trial runs at it. */
	double ceiling;
	/* The search ends when the two are within this fraction of the ceiling. */
	double resolution;
	/* Nor does it go below this rate. */
	double least;
};

/*
 * Takes in a trial that asked for one rate and offered another, which is lower if the sender
 * could not keep up. Returns the rate for the next trial, or 0 if the search is over.
 */
static inline double
bisection_next(struct bisection *search, double asked, double offered, bool passed)
{
	double next;

	if (passed && offered > search->passed)
		search->passed = offered;
	if (!passed || offered < asked * (1 - search->resolution / 4))
		search->ceiling = offered;
	next = (search->passed + search->ceiling) / 2;
	if (search->passed >= search->ceiling * (1 - search->resolution) || next < search->least)
		return 0;
	return next;
}

#endif
