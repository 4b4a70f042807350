/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An open device node, and its pages. The descriptor is a memory file in which each page lies at
 * its mmap offset, so a process that is handed the descriptor maps the same doorbells.
 */
#ifndef SIM_CONTEXT_H
#define SIM_CONTEXT_H

#include <sys/types.h>

#include "event.h"
#include "object.h"

#define SEND_REGISTERS_OFFSET 0x800
#define REGISTER_SIZE 512
#define REGISTERS_PER_PAGE 2
#define STATIC_REGISTERS 16
#define STATIC_PAGES (STATIC_REGISTERS / REGISTERS_PER_PAGE)
#define MAX_PAGES 256
#define MAX_EVENT_FILES 16

struct doorbell_page {
	struct object object;
	unsigned int index;
	uint8_t *memory; /* The model's view; NULL until the program maps the page. */
	void *program_view;
	bool trapped; /* See rdmapmd_sim_count_doorbells(). */
	bool rung;    /* A send register was written since the last step. */
	bool cq_rung;
};

struct context {
	struct object object;
	int fd;	     /* Any one of its descriptors. */
	uint32_t id; /* Unique among all processes; 0 until the get-context command. */
	uint32_t generation;
	/* What the program was told of each port. */
	struct known_link {
		uint32_t changes;
		bool up;
	} links[MAX_PORTS];
	bool death_announced;
	bool dynamic_pages;
	bool imported; /* From another process, which keeps the objects and reads the doorbells. */
	/* The first also has the events of the context's objects. Importers open the others. */
	struct event_file events[MAX_EVENT_FILES];
	unsigned int event_files;
	uint64_t *clock;
	struct mlx5_ib_clock_info *clock_info;
	unsigned int register_users[STATIC_REGISTERS];
	struct doorbell_page *pages[MAX_PAGES];
};

/* Returns a descriptor, or -errno. */
int context_open(unsigned int port, int flags);

/* Lets other processes import it. Call it once the context has its id. */
void context_sign(const struct context *context);

/* Whether a file of that size may be a context's. Needs no lock. */
bool context_file_size(off_t size);

/* The port of the context that a path such as /proc/PID/fd/N leads to, or -1. */
int context_port_at(const char *path);

/* Takes on a descriptor that was opened elsewhere. NULL unless it is a context's. */
struct context *context_import(int fd);

/* The program is closing that descriptor. The context ends with its last one. */
void context_close(struct context *context, int fd);

/* Returns a new descriptor for asynchronous events, or -errno. */
int context_open_events(struct context *context);

/* Checks that the program may have that page, which it has mapped. Returns 0 or -errno. */
int context_map(struct context *context, void *view, size_t length, int protection, off_t offset);

struct doorbell_page *doorbell_page_create(struct context *context);
uint64_t doorbell_page_offset(const struct doorbell_page *page);

void context_post_event(struct context *context, uint64_t element, uint32_t type);

/* Tells the program of link changes and of the device's death, and sets its clock pages. */
void context_update(struct context *context);

/* Linux maps the raw clock only where a page holds nothing else of the BAR. */
bool raw_clock_readable(void);

/* The port whose frames a rule on that verbs port gets. NULL if it is empty or out of range. */
struct port *context_port(const struct context *context, unsigned int number);

/* Likewise, where a QP that starts on that verbs port sends. Each call may give another. */
struct port *context_send_port(const struct context *context, unsigned int number);

static inline bool
context_alive(const struct context *context)
{
	return context->generation == context->object.port->generation;
}

#endif
