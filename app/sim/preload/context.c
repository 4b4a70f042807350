/* SPDX-License-Identifier: BSD-3-Clause */

#include "context.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rdma/mlx5-abi.h>

#include "common/steer.h"
#include "pin.h"
#include "process.h"

/* An offset counts pages: the kind of page above these bits, and its index within them. */
#define OFFSET_INDEX_BITS 8
/* Linux puts the pages that an ioctl allocated after the fixed kinds. */
#define MMAP_DYNAMIC_PAGE 9
#define FILE_BYTES (((MMAP_DYNAMIC_PAGE + 1) << OFFSET_INDEX_BITS) * PAGE_BYTES)

static void
close_events(struct context *context)
{
	while (context->event_files > 0)
		event_file_close(&context->events[--context->event_files]);
}

static void
release_context(struct object *object)
{
	struct context *context = (struct context *)object;

	objects_destroy_all(context);
	port_update_loopback(object_port_number(object));
	close_events(context);
	if (context->clock != NULL)
		munmap(context->clock, PAGE_BYTES);
}

static int
create_file(int flags)
{
	int fd = memfd_create("uverbs", MFD_ALLOW_SEALING | (flags & O_CLOEXEC ? MFD_CLOEXEC : 0));

	if (fd < 0)
		return -errno;
	/* A command that another process writes to it then fails, as it does on Linux. */
	if (ftruncate(fd, FILE_BYTES) == 0 && lseek(fd, 0, SEEK_END) >= 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) == 0 && fd < MAX_FD)
		return fd;
	close(fd);
	return -EMFILE;
}

int
context_open(unsigned int port, int flags)
{
	int fd = create_file(flags);

	if (fd < 0)
		return fd;

	struct context *context =
		object_create(NULL, port, RDMAPMD_SIM_CONTEXT, sizeof(*context), release_context);

	if (context == NULL) {
		close(fd);
		return -ENOMEM;
	}
	context->fd = fd;
	context->events[0].fd = -1;
	context->generation = shared->ports[port].generation;
	context->link_changes = shared->ports[port].link_changes;
	context->link_up = shared->ports[port].link_up;
	port_update_loopback(port);
	fd_set_object(fd, &context->object);
	return fd;
}

void
context_close(struct context *context, int fd)
{
	fd_set_object(fd, NULL);
	context->fd = fd_of_object(&context->object);
	if (context->fd < 0)
		object_destroy(&context->object);
}

int
context_open_events(struct context *context)
{
	if (context->event_files == MAX_EVENT_FILES)
		return -EMFILE;

	int fd = event_file_open(&context->events[context->event_files],
				 sizeof(struct ib_uverbs_async_event_desc));

	context->event_files += fd >= 0;
	return fd;
}

static void
release_page(struct object *object)
{
	struct doorbell_page *page = (struct doorbell_page *)object;

	object->context->pages[page->index] = NULL;
	if (page->memory != NULL)
		munmap(page->memory, PAGE_BYTES);
}

struct doorbell_page *
doorbell_page_create(struct context *context)
{
	unsigned int index = 0;

	while (index < MAX_PAGES && context->pages[index] != NULL)
		index++;
	if (index == MAX_PAGES)
		return NULL;

	struct doorbell_page *page =
		object_create(context, object_port_number(&context->object),
			      RDMAPMD_SIM_DOORBELL_PAGE, sizeof(*page), release_page);

	if (page != NULL)
		page->index = index;
	return context->pages[index] = page;
}

uint64_t
doorbell_page_offset(const struct doorbell_page *page)
{
	return ((MMAP_DYNAMIC_PAGE << OFFSET_INDEX_BITS) + page->index) * PAGE_BYTES;
}

static void *
map_page(const struct context *context, off_t offset)
{
	void *memory =
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, context->fd, offset);

	return memory == MAP_FAILED ? NULL : memory;
}

int
context_map(struct context *context, size_t length, int protection, off_t offset)
{
	uint64_t kind = offset / PAGE_BYTES >> OFFSET_INDEX_BITS;
	struct doorbell_page *page = context->pages[offset / PAGE_BYTES % MAX_PAGES];
	bool fixed = kind == MLX5_IB_MMAP_REGULAR_PAGE || kind == MLX5_IB_MMAP_WC_PAGE ||
		     kind == MLX5_IB_MMAP_NC_PAGE;

	if (!context_alive(context))
		return -EIO;
	if (context->id == 0 || length != PAGE_BYTES)
		return -EINVAL;
	if (context->object.port->kind == PORT_FOREIGN)
		return offset == 0 ? 0 : -EINVAL;
	if (kind == MLX5_IB_MMAP_CORE_CLOCK) {
		if (quirk(QUIRK_NO_RAW_CLOCK))
			return -EOPNOTSUPP;
		if (protection & PROT_WRITE)
			return -EPERM;
		if (context->clock == NULL)
			context->clock = map_page(context, offset);
		context_update(context);
		return context->clock != NULL ? 0 : -ENOMEM;
	}
	if (page == NULL || !(context->dynamic_pages ? kind == MMAP_DYNAMIC_PAGE : fixed))
		return -EINVAL;
	if (page->memory == NULL)
		page->memory = map_page(context, offset);
	return page->memory != NULL ? 0 : -ENOMEM;
}

void
context_post_event(struct context *context, uint64_t element, uint32_t type)
{
	struct ib_uverbs_async_event_desc event = {.element = element, .event_type = type};
	unsigned int files = type == IBV_EVENT_CQ_ERR ? 1 : context->event_files;

	for (unsigned int i = 0; i < files; i++)
		event_file_post(&context->events[i], &event);
}

struct port *
context_port(const struct context *context, unsigned int number)
{
	return number == 1 ? context->object.port : NULL;
}

struct port *
context_send_port(const struct context *context, unsigned int number)
{
	return context_port(context, number);
}

void
context_update(struct context *context)
{
	if (context->death_announced)
		return;
	if (!context_alive(context)) {
		context_post_event(context, 0, IBV_EVENT_DEVICE_FATAL);
		/* Linux then leaves the descriptor readable for ever, with nothing more to read. */
		close_events(context);
		context->death_announced = true;
		return;
	}
	for (; context->link_changes != context->object.port->link_changes;
	     context->link_changes++) {
		context->link_up = !context->link_up;
		context_post_event(context, 1,
				   context->link_up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	}
	if (context->clock != NULL)
		__atomic_store_n(context->clock, htobe64(nic_clock()), __ATOMIC_RELAXED);
}
