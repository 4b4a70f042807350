/* SPDX-License-Identifier: BSD-3-Clause */

/* The model's place in a process: its lock, its connection, and the descriptors that it watches. */
#ifndef SIM_PROCESS_H
#define SIM_PROCESS_H

#include "common/channel.h"

#define MAX_FD 65536

struct object;

/* Set while this thread runs the model, whose own calls into libc then pass through the hooks. */
extern __thread bool inside_model __attribute__((tls_model("initial-exec")));

bool process_under_launcher(void);
bool process_attached(void);

/* For attach.c. `set_up` runs at the first connection, which a forked child does not repeat. */
int process_connect(void (*set_up)(void));
void process_forget(void (*forget_rest)(void));

/* Everything in the model runs between these two, in an attached process. */
void model_enter(void);
void model_leave(void);

/* Asks the launcher and waits. Call it outside the model. */
void process_request(enum request_kind kind, unsigned int port);

/* The object behind a descriptor, or NULL. Reading needs no lock. */
struct object *fd_object(int fd);
/* A descriptor of the object, or -1. */
int fd_of_object(const struct object *object);
int fd_set_object(int fd, struct object *object);

bool process_capable(int capability);

#endif
