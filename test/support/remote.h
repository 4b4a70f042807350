/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A test program as a primary process, with copies of itself as secondaries that run its functions
 * on request. It needs with-hugepages. The NIC runs free, since no secondary can step it.
 */
#ifndef REMOTE_H
#define REMOTE_H

#include <sys/types.h>

#include "harness.h"

struct remote {
	pid_t pid;
	int socket;
};

/* It runs in the secondary, where no assertion may be used. */
typedef long remote_function(long argument);

/* Starts EAL. In a secondary it serves calls, and never returns. */
void remote_init(int argc, char **argv);

/* Ends the secondaries, closes the ports, and checks the pools and the model. */
int remote_teardown(void **state);
#define REMOTE_TEST(function) cmocka_unit_test_teardown(function, remote_teardown)

/* Returns once it has attached to the ports. */
struct remote *remote_start(void);
void remote_begin(struct remote *remote, remote_function *function, long argument);
long remote_result(struct remote *remote);
long remote_call(struct remote *remote, remote_function *function, long argument);

/* In the secondary: true once the primary has called remote_interrupt(). */
bool remote_interrupted(void);
/* Returns the result of the function that it interrupts. */
long remote_interrupt(struct remote *remote);

/* It must clean up and exit with 0. */
void remote_quit(struct remote *remote);
/* Waits until it has stopped, or was killed, by this signal. */
void remote_await_signal(struct remote *remote, int signal);

/* Frees a pool that killed processes have used. It may lack mbufs, but must hold none twice. */
void pool_free_leaky(struct rte_mempool *pool);

/* Sleeps between tries, and gives up only after far longer than any machine needs. */
#define WAIT_UNTIL(condition)                                                         \
	for (double end_ = seconds_now() + 60; !(condition); rte_delay_us_sleep(200)) \
		if (seconds_now() > end_)                                             \
	fail_msg("gave up waiting for %s", #condition)

#endif
