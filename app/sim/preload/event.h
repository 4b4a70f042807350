/* SPDX-License-Identifier: BSD-3-Clause */

/* The descriptors from which a program reads asynchronous events and completion events. */
#ifndef SIM_EVENT_H
#define SIM_EVENT_H

#include <stddef.h>
#include <stdint.h>

struct event_file {
	int fd;	     /* The model's end; -1 once it has hung up. */
	size_t size; /* Of one event. Each starts with its object's 64-bit user handle. */
};

/* Returns the program's end, or -errno. */
int event_file_open(struct event_file *file, size_t event_size);
void event_file_close(struct event_file *file);
void event_file_post(const struct event_file *file, const void *event);

/* Takes back an object's unread events, as Linux does at its end. Returns how many there were. */
uint32_t event_file_withdraw(const struct event_file *file, uint64_t user_handle);

#endif
