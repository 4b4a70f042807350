/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The memory that the guest shares with the model. A guest writes a buffer's number to the
 * doorbell, a PCI function of its own, and the write returns when the model has answered.
 */
#ifndef SIM_MAILBOX_H
#define SIM_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ENV_GUEST "RDMAPMD_SIM_GUEST"
#define GUEST_FILES "/run/rdmapmd"
#define AGENT_SOCKET GUEST_FILES "/agent.socket"

#define GUEST_CALL_SIZE (1 << 20)
#define MAILBOX_SIZE (32 << 20)
#define MAILBOX_BUFFERS 28
#define AGENT_BUFFER MAILBOX_BUFFERS
#define GUEST_PORTS 8
#define MAX_NOTE 65536

/* What the agent and the model tell each other. */
enum note_kind {
	NOTE_FRAME,  /* On the wire of port `which`, in either direction. */
	NOTE_STREAM, /* Bytes of the command's descriptor `which`. No bytes: the input's end. */
	NOTE_SIGNAL, /* With a byte: from a terminal, and so for the whole process group. */
	NOTE_EXIT,
};

struct note {
	uint16_t kind;
	uint16_t which;
	uint32_t length;
	uint8_t bytes[];
};

struct notes {
	uint32_t size;
	uint8_t bytes[GUEST_CALL_SIZE];
};

struct guest_port {
	char name[32];
	char wire[32];	  /* Empty if a cable joins it to another port. */
	bool wire_up;	  /* The agent's to write. */
	bool has_carrier; /* Its interface follows its link, unlike a representor. */
	bool link_up;
	bool removed;
	uint32_t generation;
};

struct job {
	uint64_t dropped_capabilities;
	uint64_t memlock;
	uint64_t open_files;
	uint32_t umask;
	bool one_stream; /* Standard output and standard error are the same file. */
	bool terminal;
	uint32_t argument_count;
	uint32_t variable_count;
	char strings[GUEST_CALL_SIZE]; /* The directory, the arguments, the environment. */
};

struct mailbox {
	uint8_t buffers[MAILBOX_BUFFERS][GUEST_CALL_SIZE];
	int32_t borrowers[MAILBOX_BUFFERS]; /* Thread ids. */

	/* The rest is the agent's. The model answers its notes with its own, in their place. */
	struct notes notes;
	struct job job;
	unsigned int port_count;
	struct guest_port ports[GUEST_PORTS];
	bool started; /* The ports are ready. */
	bool running; /* So is the command. */
	bool wants_input;
	bool more;	   /* The model has notes that did not fit. */
	bool paused;	   /* Frames are to stay on the wires for now. */
	uint64_t activity; /* Grows while the kernel's driver has work. */
};

_Static_assert(sizeof(struct mailbox) <= MAILBOX_SIZE, "the mailbox's size");

static inline size_t
note_size(uint32_t length)
{
	return (sizeof(struct note) + length + 3) & ~(size_t)3;
}

#endif
