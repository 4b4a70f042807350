/* SPDX-License-Identifier: BSD-3-Clause */

/* RDMAPMD_PORTS as people type it: what has one meaning works, and no slip takes an interface. */

#include <stdlib.h>

#include "harness.h"
#include "pci/variable.h"
#include "port/args.h"

/* Who gets sim0 and sim1: net_mlx5, nobody, this driver whole, or this driver for one UDP port. */
static const char *
outcome(const char *text)
{
	static const char *const functions[] = {"0000:af:00.0", "0000:af:00.1"};
	static char result[64];
	char *end = result;

	log_clear();
	setenv(RDMAPMD_VARIABLE, text, 1);
	rdmapmd_variable_read();
	for (size_t i = 0; i < RTE_DIM(functions); i++) {
		struct rdmapmd_args args;
		const char *devargs;
		int owner = rdmapmd_variable_find(functions[i], &devargs);

		if (owner == 0)
			assert_ok(rdmapmd_args_parse("test", devargs, NULL, &args));
		if (owner == 0 && rdmapmd_args_share(&args))
			end += sprintf(end, " %u", args.claims.udp.ranges[0].first);
		else
			end += sprintf(end, " %s",
				       owner == 0  ? "whole"
				       : owner > 0 ? "mlx5"
						   : "none");
	}
	return result + 1;
}

static void
assert_outcome(const char *text, const char *expected)
{
	if (strcmp(outcome(text), expected) != 0)
		fail_msg("\"%s\" gives \"%s\", not \"%s\":\n%s", text, outcome(text), expected,
			 log_text());
}

static void
what_has_one_meaning_works(void **state __rte_unused)
{
	static const char *const one[] = {"sim0,udp=7",
					  " sim0 , udp = 7 ",
					  "sim0 udp=7",
					  "sim0;udp=7",
					  "udp=7,sim0",
					  "udp=7;sim0",
					  "'sim0,udp=7'",
					  "\"sim0\",udp=\"7\"",
					  "\u201csim0,udp=7\u201d",
					  "SIM0,UDP=7",
					  "sim0,udp=7;",
					  "sim0,udp=7,",
					  ";sim0,,udp=7;;",
					  "sim0,udp=7\r\n",
					  "\ufeffsim0,\u00a0udp=7",
					  "sim0\tudp=7",
					  "IFACE=Sim0,udp=7",
					  "udp=7,iface=sim0",
					  "AF:00.0,udp=7",
					  "pci=0000:af:00.0,udp=7",
					  "mlx5_0,udp=7",
					  "ibdev=mlx5_0,port=1,udp=7",
					  "sim0,udp=7 - 9",
					  "sim0,max_pinned=2 GiB,udp=7",
					  "sim0,udp=7;af:00.0,udp=7"};
	static const char *const two[] = {"sim0,udp=7;sim1,udp=8",  "sim0,udp=7,sim1,udp=8",
					  "sim1 udp=8 sim0 udp=7",  "sim0,udp=7\nsim1,udp=8",
					  "udp=7,sim0; udp=8,sim1", "'sim0,udp=7';'sim1,udp=8'"};

	for (size_t i = 0; i < RTE_DIM(one); i++)
		assert_outcome(one[i], "7 mlx5");
	for (size_t i = 0; i < RTE_DIM(two); i++)
		assert_outcome(two[i], "7 8");
	assert_outcome("sim0,sim1", "whole whole");
	assert_outcome("sim0;sim1,udp=8", "whole 8");
	assert_outcome(" ; ", "mlx5 mlx5");
}

static void
a_mistake_is_shown_with_its_place_and_keeps_both_drivers_off(void **state __rte_unused)
{
	static const char *const cases[][3] = {
		{"sim0,upd=7", "none none", "\"sim0,upd=7\", at character 1, has a wrong devarg"},
		{"sim0,udp=7;sim1,udp=x", "7 none", "\"sim1,udp=x\", at character 12"},
		{"sim0,udp=7;12:34.5", "7 none", "\"12:34.5\", at character 12, matches no device"},
		{"eth9,udp=7", "none none", "matches no device"},
		{"wire0,udp=7", "none none", "matches no device"},
		{"sim0;udp7", "none none", "\"udp7\", at character 6"},
		{"sim0,udp=7,8", "none none", "several names"},
		{"sim0,sim1,udp=7", "none none", "several names"},
		{"udp=7,sim0,sim1", "none none", "several names"},
		{"sim0;udp=7;sim1", "none none", "\"udp=7\", at character 6, names no interface"},
		{"udp=7", "none none", "names no interface"},
		{"sim0;sim0,udp=7", "none none", "another entry has too"},
		{"RDMAPMD_PORTS=sim0,udp=7", "none none", "names no interface"},
		{"sim0,%s%n=7", "none none", "\"sim0,%s%n=7\""},
	};
	char text[2 * RDMAPMD_VARIABLE_MAX] = "";

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		assert_outcome(cases[i][0], cases[i][1]);
		assert_logged(cases[i][2]);
		assert_logged("as in RDMAPMD_PORTS='ens1f0,udp=5000;");
	}
	for (size_t i = 0; i + 2 < sizeof(text); i += 2) {
		memcpy(&text[i], "a;", 3);
		if (i == 2 * RDMAPMD_MAX_ENTRIES || i + 4 >= sizeof(text))
			assert_outcome(text, "none none");
	}
}

static void
assert_nothing_is_taken_whole(const char *text, unsigned int functions)
{
	char result[64], *rest = result;

	snprintf(result, sizeof(result), "%s", outcome(text));
	for (unsigned int i = 0; i < functions; i++) {
		const char *owner = strsep(&rest, " ");

		if (strcmp(owner, "whole") == 0 || strcmp(owner, "mlx5") == 0)
			fail_msg("\"%s\" gives \"%s\"", text, outcome(text));
	}
}

/* Each character in turn is left out, swapped with the next, replaced, or gets one before it. */
static void
no_single_slip_gives_a_shared_interface_away(void **state __rte_unused)
{
	static const char *const meant[] = {"sim0,udp=7", "sim0,udp=7;af:00.1,udp=8"};
	char text[64];

	for (unsigned int n = 0; n < RTE_DIM(meant); n++) {
		const char *right = meant[n];

		for (int at = 0; right[at] != '\0'; at++) {
			sprintf(text, "%.*s%s", at, right, right + at + 1);
			assert_nothing_is_taken_whole(text, n + 1);
			sprintf(text, "%.*s%.1s%c%s", at, right, right + at + 1, right[at],
				right + at + 1 + (right[at + 1] != '\0'));
			assert_nothing_is_taken_whole(text, n + 1);
			for (const char *key = ",;: =.-'x9\n"; *key != '\0'; key++) {
				for (int replaced = 0; replaced <= 1; replaced++) {
					sprintf(text, "%.*s%c%s", at, right, *key,
						right + at + replaced);
					assert_nothing_is_taken_whole(text, n + 1);
				}
			}
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_has_one_meaning_works),
		cmocka_unit_test(a_mistake_is_shown_with_its_place_and_keeps_both_drivers_off),
		cmocka_unit_test(no_single_slip_gives_a_shared_interface_away),
	};

	log_start();
	log_echo(false);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
