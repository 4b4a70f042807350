/* SPDX-License-Identifier: BSD-3-Clause */

#include "qemu.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>

enum message_kind {
	MESSAGE_MEMORY_MAP,
	MESSAGE_ANSWER,
	MESSAGE_CONFIG_WRITE,
	MESSAGE_CONFIG_READ,
	MESSAGE_BAR_WRITE,
	MESSAGE_BAR_READ,
	MESSAGE_IRQFD,
	MESSAGE_RESET,
};

struct header {
	uint32_t kind;
	uint64_t length;
};

union body {
	struct {
		uint32_t offset;
		uint32_t value;
		uint32_t size;
	} config;
	struct {
		uint64_t address;
		uint64_t value;
		uint32_t size;
	} bar;
	uint64_t memory_map[3][8];
};

static uint8_t *guest_ram;
static int interrupts;
static int unanswered;

void
qemu_attach(uint8_t *ram, int qtest)
{
	guest_ram = ram;
	interrupts = qtest;
}

uint8_t *
guest_memory(uint64_t address, uint64_t length)
{
	uint64_t size = (uint64_t)GUEST_RAM_MIB << 20;

	return address < size && length <= size - address ? guest_ram + address : NULL;
}

bool
qemu_interrupting(void)
{
	char answers[4096];
	ssize_t length;

	while (unanswered > 0 &&
	       (length = recv(interrupts, answers, sizeof(answers), MSG_DONTWAIT)) > 0)
		while (length-- > 0)
			unanswered -= answers[length] == '\n';
	return unanswered > 0;
}

/* Without KVM the proxy has no interrupts, so the message is written as a test would write it. */
void
qemu_interrupt(uint64_t address, uint32_t data)
{
	char line[64];
	int length = snprintf(line, sizeof(line), "writel %#" PRIx64 " %#x\n", address, data);

	qemu_interrupting();
	unanswered++;
	send(interrupts, line, length, MSG_NOSIGNAL);
}

/* The descriptors that come with some messages are of no use here, and recv() drops them. */
int
proxy_receive(int proxy, struct access *access)
{
	struct header header;
	union body body = {0};

	if (recv(proxy, &header, sizeof(header), MSG_WAITALL) != sizeof(header) ||
	    header.length > sizeof(body) ||
	    (header.length > 0 &&
	     recv(proxy, &body, header.length, MSG_WAITALL) != (ssize_t)header.length))
		return -1;
	switch (header.kind) {
	case MESSAGE_CONFIG_WRITE:
	case MESSAGE_CONFIG_READ:
		*access = (struct access){true, header.kind == MESSAGE_CONFIG_WRITE,
					  body.config.offset, body.config.size, body.config.value};
		return 1;
	case MESSAGE_BAR_WRITE:
	case MESSAGE_BAR_READ:
		*access = (struct access){false, header.kind == MESSAGE_BAR_WRITE, body.bar.address,
					  body.bar.size, body.bar.value};
		return 1;
	case MESSAGE_RESET:
		proxy_answer(proxy, 0);
		return 0;
	default:
		return 0;
	}
}

void
proxy_answer(int proxy, uint64_t value)
{
	struct {
		struct header header;
		uint64_t value;
	} answer = {0};

	answer.header.kind = MESSAGE_ANSWER;
	answer.header.length = sizeof(value);
	answer.value = value;
	send(proxy, &answer, sizeof(answer), MSG_NOSIGNAL);
}
