/* SPDX-License-Identifier: BSD-3-Clause */

/* A PCI function of the NIC, and the firmware objects that its driver has made. */
#ifndef SIM_FUNCTION_H
#define SIM_FUNCTION_H

#include "core/caps.h"
#include "core/layout.h"
#include "core/shared.h"

#define CONFIG_SIZE 256

/* Users come before what they use, which is the order in which a reset destroys them. */
enum kind {
	KIND_FLOW_GROUP,
	KIND_FLOW_TABLE,
	KIND_FLOW_COUNTER,
	KIND_MODIFY_HEADER,
	KIND_REFORMAT,
	KIND_TIR,
	KIND_RQT,
	KIND_RQ,
	KIND_SQ,
	KIND_TIS,
	KIND_CQ,
	KIND_EQ,
	KIND_MKEY,
	KIND_UMEM,
	KIND_QP,
	KIND_SRQ,
	KIND_XRCD,
	KIND_Q_COUNTER,
	KIND_PD,
	KIND_TRANSPORT_DOMAIN,
	KIND_UAR,
	KIND_UCTX,
	KIND_COUNT
};

#define MAX_USED 4

/* Each kind's structure starts with one. */
struct object {
	struct function *function;
	enum kind kind;
	uint32_t number;
	uint16_t uid; /* That of a process's context, or 0 for the kernel. */
	uint32_t users;
	struct object *used[MAX_USED];
	void (*release)(struct object *object);
};

struct objects {
	struct object **slots; /* By number. */
	uint32_t capacity;
	uint32_t end;  /* No object has this number, or a higher one. */
	uint32_t full; /* Every number below this one is taken. */
};

struct function {
	unsigned int number; /* Its port's. */
	uint8_t config[CONFIG_SIZE];
	uint8_t writable[CONFIG_SIZE];
	uint32_t msix[MSIX_VECTORS][4];
	uint32_t pending_vectors;
	uint64_t command_queue;
	struct objects objects[KIND_COUNT];
	/* Flow tables, by number. Ingress ACLs are by the port behind their vport. */
	uint32_t receive_root;
	uint32_t transmit_root;
	uint32_t fdb_root;
	uint32_t ingress_roots[MAX_PORTS];
	uint32_t own_ingress_root;
	bool bonded;
	uint8_t affinity[2]; /* In a bond: the port, from 1, that stands in for each. */
	unsigned int unicast_count;
	uint32_t speeds; /* Those that the driver allows, or 0 for all. */
	uint32_t fec;
	uint32_t rates[MAX_RATES + 1];
};

/* Function N is port N. Representors come after them, and have none. */
extern struct function functions[MAX_PORTS];
extern unsigned int function_count;

#define FUNCTIONS_FOREACH(function) \
	for ((function) = functions; (function) < functions + function_count; (function)++)

static inline struct port *
function_port(const struct function *function)
{
	return &shared->ports[function->number];
}

#define VPORT_UPLINK 0xffff

/* The port behind an e-switch's vport, or -1. Vport 0 is the function itself, and n its nth VF. */
int vport_port(const struct function *function, uint32_t vport);

enum status {
	STATUS_OK = 0,
	STATUS_BAD_OPCODE = 2,
	STATUS_BAD_PARAMETER = 3,
	STATUS_BAD_RESOURCE = 5,
	STATUS_LIMIT = 8,
	STATUS_BAD_STATE = 9,
};

/* Both buffers are followed by enough zeros for any fixed layout. */
struct command {
	struct function *function;
	const uint8_t *in;
	uint8_t *out;
	uint32_t in_size;
	uint32_t out_size;
	uint16_t modifier;
	uint16_t uid;
};

typedef enum status command_handler(const struct command *command);

/* Where most commands name their object, and most answers a new one. */
#define OBJECT_NUMBER FIELD(0x48, 24)

/* Says why firmware refuses the command, and returns the status. */
enum status refuse(enum status status, const char *reason);

/* Returns a zeroed structure with its number in the answer, or NULL past the kind's limit. */
void *object_create(const struct command *command, enum kind kind, size_t size,
		    void (*release)(struct object *object));
void *object_find(const struct function *function, enum kind kind, uint32_t number);

static inline void *
object_named(const struct command *command, enum kind kind)
{
	return object_find(command->function, kind, get(command->in, OBJECT_NUMBER));
}

/* The first object of a kind whose number is at least *number, which it moves past that object. */
void *object_next(const struct function *function, enum kind kind, uint32_t *number);

/* Makes the object keep another, or NULL, alive in place of what it had in that slot. */
void object_use(struct object *object, unsigned int slot, void *used);

enum status object_destroy(const struct function *function, enum kind kind, uint32_t number);
void objects_destroy_all(struct function *function);

/* Aborts if there is no memory. */
void *zeroed(size_t count, size_t size);

#endif
