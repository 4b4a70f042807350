/* SPDX-License-Identifier: BSD-3-Clause */

#include "real_kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "guest/call.h"
#include "guest/remote.h"

#define EXTENDED IB_USER_VERBS_CMD_FLAG_EXTENDED

static pthread_mutex_t sinks_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sink {
	rdmapmd_sim_sink *function;
	void *argument;
} sinks[MAX_PORTS];

bool
real_kernel(void)
{
	static int known = -1;
	int present = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (present < 0) {
		present = guest_present();
		__atomic_store_n(&known, present, __ATOMIC_RELAXED);
	}
	return present;
}

static const struct ib_uverbs_attr *
wrapped(const struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	if (header->object_id != UVERBS_OBJECT_DEVICE ||
	    header->method_id != UVERBS_METHOD_INVOKE_WRITE)
		return NULL;
	for (unsigned int i = 0; i < header->num_attrs; i++)
		if (header->attrs[i].attr_id == id)
			return &header->attrs[i];
	return NULL;
}

static bool
is_teardown(const struct ib_uverbs_ioctl_hdr *header)
{
	static const uint32_t commands[] = {
		IB_USER_VERBS_CMD_DEALLOC_PD,
		IB_USER_VERBS_CMD_DEREG_MR,
		IB_USER_VERBS_CMD_DESTROY_CQ,
		IB_USER_VERBS_CMD_DESTROY_QP,
		EXTENDED | IB_USER_VERBS_EX_CMD_DESTROY_FLOW,
		EXTENDED | IB_USER_VERBS_EX_CMD_DESTROY_WQ,
		EXTENDED | IB_USER_VERBS_EX_CMD_DESTROY_RWQ_IND_TBL,
	};
	static const uint16_t methods[][2] = {
		{UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY},
		{UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY},
		{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY},
		{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY},
		{UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_DESTROY},
		{UVERBS_OBJECT_RWQ_IND_TBL, UVERBS_METHOD_RWQ_IND_TBL_DESTROY},
		{UVERBS_OBJECT_FLOW, UVERBS_METHOD_FLOW_DESTROY},
		{UVERBS_OBJECT_FLOW, MLX5_IB_METHOD_DESTROY_FLOW},
		{UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_DESTROY},
		{UVERBS_OBJECT_FLOW_ACTION, UVERBS_METHOD_FLOW_ACTION_DESTROY},
		{MLX5_IB_OBJECT_FLOW_MATCHER, MLX5_IB_METHOD_FLOW_MATCHER_DESTROY},
		{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY},
	};
	const struct ib_uverbs_attr *command = wrapped(header, UVERBS_ATTR_WRITE_CMD);

	for (unsigned int i = 0; command != NULL && i < ARRAY_SIZE(commands); i++)
		if (command->data == commands[i])
			return true;
	for (unsigned int i = 0; i < ARRAY_SIZE(methods); i++)
		if (header->object_id == methods[i][0] && header->method_id == methods[i][1])
			return true;
	return false;
}

int
real_kernel_admit(int fd, const void *argument)
{
	const struct ib_uverbs_attr *input = wrapped(argument, UVERBS_ATTR_CORE_IN);
	const struct ib_uverbs_attr *command = wrapped(argument, UVERBS_ATTR_WRITE_CMD);
	struct stat node;

	/* libibverbs sends an empty query to learn whether an ioctl may carry commands. */
	if (command != NULL && command->data == IB_USER_VERBS_CMD_QUERY_DEVICE &&
	    (input == NULL || input->len == 0))
		return 0;
	if (fstat(fd, &node) < 0 || minor(node.st_rdev) - UVERBS_FIRST_MINOR >= MAX_PORTS)
		return 0;

	struct call call = {CALL_ADMIT_COMMAND,
			    minor(node.st_rdev) - UVERBS_FIRST_MINOR,
			    {is_teardown(argument)}};

	return -(int)remote_run(&call, NULL, 0, 0);
}

uint64_t
real_kernel_pinned_bytes(void)
{
	static const char key[] = "VmPin:";
	FILE *status = fopen("/proc/self/status", "re");
	uint64_t kib = 0;
	char line[256];

	if (status == NULL)
		abort();
	while (fgets(line, sizeof(line), status) != NULL)
		if (strncmp(line, key, strlen(key)) == 0)
			kib = strtoull(line + strlen(key), NULL, 10);
	fclose(status);
	return kib << 10;
}

/* Without CAP_SYS_RESOURCE a hard limit never rises again, so only the soft one moves. */
void
real_kernel_set_memlock(uint64_t bytes)
{
	struct rlimit limit;

	if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){bytes, RLIM_INFINITY}) == 0 ||
	    getrlimit(RLIMIT_MEMLOCK, &limit) < 0)
		return;
	limit.rlim_cur = MIN(bytes, limit.rlim_max);
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

void
real_kernel_drain_sinks(void)
{
	static uint8_t frame[ETH_MAX_MTU];

	pthread_mutex_lock(&sinks_lock);
	for (unsigned int port = 0; port < MAX_PORTS; port++) {
		struct call call = {CALL_CAPTURE, port, {sizeof(frame)}};
		uint32_t length;

		while (sinks[port].function != NULL &&
		       (length = remote_run(&call, frame, 0, sizeof(frame))) > 0)
			sinks[port].function(sinks[port].argument, frame, length);
	}
	pthread_mutex_unlock(&sinks_lock);
}

void
real_kernel_set_sink(unsigned int port, rdmapmd_sim_sink *sink, void *argument)
{
	real_kernel_drain_sinks();
	pthread_mutex_lock(&sinks_lock);
	sinks[port] = (struct sink){sink, argument};
	pthread_mutex_unlock(&sinks_lock);
}
