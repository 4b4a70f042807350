/* SPDX-License-Identifier: BSD-3-Clause */

/* rdmapmd-perf's search, against devices and senders whose limits are known. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "bisect.h"

#define LINE_RATE 148.8e6
#define RESOLUTION 0.01

static double
search_for(double device_limit, double sender_limit, unsigned int *trials)
{
	struct bisection search = {.ceiling = LINE_RATE, .resolution = RESOLUTION, .least = 1};

	*trials = 0;
	for (double rate = LINE_RATE; rate != 0; (*trials)++) {
		double offered = rate < sender_limit ? rate : sender_limit;

		assert_in_range(*trials, 0, 40);
		rate = bisection_next(&search, rate, offered, offered <= device_limit);
	}
	return search.passed;
}

static void
the_result_is_just_below_the_devices_limit(void **state)
{
	unsigned int trials;

	(void)state;
	for (uint64_t limit = 10; limit < 100000000; limit += limit / 3) {
		double found = search_for(limit, 100e6, &trials);

		assert_true(found <= limit && found >= limit * (1 - RESOLUTION));
	}
}

static void
a_slow_sender_is_credited_with_what_it_sent(void **state)
{
	unsigned int trials;

	(void)state;
	assert_true(search_for(LINE_RATE, 30e6, &trials) == 30e6);
	assert_int_equal(trials, 1);
}

static void
a_device_that_always_loses_has_no_rate(void **state)
{
	unsigned int trials;

	(void)state;
	assert_true(search_for(0, LINE_RATE, &trials) == 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_result_is_just_below_the_devices_limit),
		cmocka_unit_test(a_slow_sender_is_credited_with_what_it_sent),
		cmocka_unit_test(a_device_that_always_loses_has_no_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
