/* SPDX-License-Identifier: BSD-3-Clause */

#include "context.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rdma/mlx5-abi.h>

#include "common/steer.h"
#include "common/topology.h"
#include "pin.h"
#include "process.h"

/* An offset counts pages: the kind of page above these bits, and its index within them. */
#define OFFSET_INDEX_BITS 8
/* Linux puts the pages that an ioctl allocated after the fixed kinds. */
#define MMAP_DYNAMIC_PAGE 9
#define FILE_BYTES (((MMAP_DYNAMIC_PAGE + 1) << OFFSET_INDEX_BITS) * PAGE_BYTES)
#define NIC_PAGE_BYTES 4096

/* How Linux converts the clock to time. */
#define CLOCK_SHIFT 23
#define CLOCK_MASK (((uint64_t)1 << 41) - 1)
#define JIFFIES_PER_SECOND 250

/* At an offset that no page has, it tells another process what the descriptor is. */
struct signature {
	uint64_t instance;
	uint32_t port;
	uint32_t id;
	uint32_t generation;
	uint32_t dynamic_pages;
};

#define SIGNATURE_OFFSET ((off_t)(((MMAP_DYNAMIC_PAGE - 1) << OFFSET_INDEX_BITS) * PAGE_BYTES))

static uint32_t *
contexts_on(const struct context *context)
{
	return &shared->clients[site.client]
			.objects[object_port_number(&context->object)][RDMAPMD_SIM_CONTEXT];
}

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

	*contexts_on(context) += context->imported;
	objects_destroy_all(context);
	port_update_loopback(object_port_number(object));
	close_events(context);
	if (context->clock != NULL)
		munmap(context->clock, PAGE_BYTES);
	if (context->clock_info != NULL)
		munmap(context->clock_info, PAGE_BYTES);
}

static int
create_file(int flags)
{
	int fd = memfd_create("uverbs", MFD_ALLOW_SEALING | (flags & O_CLOEXEC ? MFD_CLOEXEC : 0));

	if (fd < 0)
		return -errno;
	/* A command that another process writes to it then fails, as it does on Linux. */
	if (ftruncate(fd, (off_t)FILE_BYTES) == 0 && lseek(fd, 0, SEEK_END) >= 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) == 0 && fd < MAX_FD)
		return fd;
	close(fd);
	return -EMFILE;
}

static struct context *
create_context(unsigned int port, int fd)
{
	struct context *context =
		object_create(NULL, port, RDMAPMD_SIM_CONTEXT, sizeof(*context), release_context);

	if (context == NULL)
		return NULL;
	context->fd = fd;
	context->events[0].fd = -1;
	context->generation = shared->ports[port].generation;
	for (unsigned int i = 0; i < MAX_PORTS; i++)
		context->links[i] = (struct known_link){shared->ports[i].link_changes,
							shared->ports[i].link_up};
	if (is_bonded(port))
		context->links[port].up = device_link_up(port, 1);
	fd_set_object(fd, &context->object);
	return context;
}

int
context_open(unsigned int port, int flags)
{
	int fd = create_file(flags);

	if (fd < 0)
		return fd;
	if (create_context(port, fd) == NULL) {
		close(fd);
		return -ENOMEM;
	}
	port_update_loopback(port);
	return fd;
}

void
context_sign(const struct context *context)
{
	struct signature signature = {shared->instance, object_port_number(&context->object),
				      context->id, context->generation, context->dynamic_pages};

	if (pwrite(context->fd, &signature, sizeof(signature), SIGNATURE_OFFSET) < 0)
		remark("this context cannot be imported: %s", strerror(errno));
}

bool
context_file_size(off_t size)
{
	return size == (off_t)FILE_BYTES;
}

static bool
read_signature(int fd, struct signature *signature)
{
	return pread(fd, signature, sizeof(*signature), SIGNATURE_OFFSET) == sizeof(*signature) &&
	       signature->instance == shared->instance && is_device(signature->port);
}

int
context_port_at(const char *path)
{
	struct signature signature;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_context = fd >= 0 && read_signature(fd, &signature);

	if (fd >= 0)
		close(fd);
	return is_context ? (int)signature.port : -1;
}

struct context *
context_import(int fd)
{
	struct signature signature;

	if (fd >= MAX_FD || !read_signature(fd, &signature))
		return NULL;

	struct context *context = create_context(signature.port, fd);

	if (context == NULL)
		return NULL;
	context->imported = true;
	context->id = signature.id;
	context->generation = signature.generation;
	context->dynamic_pages = signature.dynamic_pages;
	/* To the kernel it is the same context, so it must not turn on local loopback. */
	--*contexts_on(context);
	return context;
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

bool
raw_clock_readable(void)
{
	return PAGE_BYTES <= NIC_PAGE_BYTES && !quirk(QUIRK_NO_RAW_CLOCK);
}

static int
map_clock(struct context *context, bool raw, int protection, off_t offset)
{
	if (protection & PROT_WRITE)
		return -EPERM;
	if (raw ? !raw_clock_readable() : offset / PAGE_BYTES % MAX_PAGES != MLX5_IB_CLOCK_INFO_V1)
		return -EOPNOTSUPP;
	if (raw && context->clock == NULL)
		context->clock = map_page(context, offset);
	if (!raw && context->clock_info == NULL)
		context->clock_info = map_page(context, offset);
	context_update(context);
	return (raw ? context->clock != NULL : context->clock_info != NULL) ? 0 : -ENOMEM;
}

int
context_map(struct context *context, void *view, size_t length, int protection, off_t offset)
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
	if (kind == MLX5_IB_MMAP_CORE_CLOCK || kind == MLX5_IB_MMAP_CLOCK_INFO)
		return map_clock(context, kind == MLX5_IB_MMAP_CORE_CLOCK, protection, offset);
	if (context->imported)
		return (context->dynamic_pages ? kind == MMAP_DYNAMIC_PAGE : fixed) ? 0 : -EINVAL;
	if (page == NULL || !(context->dynamic_pages ? kind == MMAP_DYNAMIC_PAGE : fixed))
		return -EINVAL;
	if (page->memory == NULL) {
		page->memory = map_page(context, offset);
		page->program_view = view;
	}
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
	struct port *port = device_port(object_port_number(&context->object), number);

	/* Only an e-switch tells ports apart: otherwise rules and queues are the first function's.
	 */
	return port == NULL || shared->config.host == HOST_SWITCHDEV ? port : context->object.port;
}

struct port *
context_send_port(const struct context *context, unsigned int number)
{
	struct port *port = context_port(context, number);

	if (port != NULL && is_bonded(port_number(port)))
		return &shared->ports[shared->bond_turn++ % 2];
	return port;
}

static void
announce_link(struct context *context, const struct port *port)
{
	struct known_link *known = &context->links[port_number(port)];

	/* A bond's link is up while either member's is, so only its state is followed. */
	if (is_bonded(port->device)) {
		known = &context->links[port->device];
		known->changes =
			port->link_changes - (known->up != device_link_up(port->device, 1));
	}
	for (; known->changes != port->link_changes; known->changes++) {
		known->up = !known->up;
		context_post_event(context, verbs_port_of(port),
				   known->up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	}
}

/* Linux refreshes the page only as often as it must, lest the conversion overflow. */
static void
refresh_clock_info(struct mlx5_ib_clock_info *info)
{
	uint64_t khz = nic_profile()->clock_khz;
	uint64_t mult = (((uint64_t)1000000 << CLOCK_SHIFT) + khz / 2) / khz;
	uint64_t period = MIN(INT64_MAX / mult, CLOCK_MASK / 3);
	uint64_t cycles = nic_clock();
	uint32_t sign = info->sign;

	if (sign != 0 && cycles - info->cycles < period)
		return;
	__atomic_store_n(&info->sign, sign | MLX5_IB_CLOCK_INFO_KERNEL_UPDATING, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	info->cycles = cycles;
	info->nsec = shared->boot_time + cycles / khz * 1000000 + cycles % khz * 1000000 / khz;
	info->mult = mult;
	info->shift = CLOCK_SHIFT;
	info->mask = CLOCK_MASK;
	/* In jiffies, though libmlx5 calls it nanoseconds. */
	info->overflow_period = period / khz * JIFFIES_PER_SECOND / 1000;
	__atomic_store_n(&info->sign, sign + 2 * MLX5_IB_CLOCK_INFO_KERNEL_UPDATING,
			 __ATOMIC_RELEASE);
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
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		if (shared->ports[i].device == object_port_number(&context->object))
			announce_link(context, &shared->ports[i]);
	if (context->clock_info != NULL)
		refresh_clock_info(context->clock_info);
	if (context->clock != NULL)
		__atomic_store_n(context->clock, htobe64(nic_clock()), __ATOMIC_RELAXED);
}
