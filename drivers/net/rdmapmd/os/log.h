/* SPDX-License-Identifier: BSD-3-Clause */
/* The driver's log type. A message starts with the name of the port or device it is about. */
#ifndef RDMAPMD_OS_LOG_H
#define RDMAPMD_OS_LOG_H

#include <errno.h>

#include <rte_log.h>

extern int rdmapmd_logtype;

void rdmapmd_log(uint32_t level, const char *format, ...) __rte_format_printf(2, 3) __rte_cold;

#define PMD_LOG(level, name, format, ...) \
	rdmapmd_log(RTE_LOG_##level, "%s: " format "\n", name, ##__VA_ARGS__)

/* Log an error, and evaluate to the negative form of the positive @error. */
#define PMD_FAIL(error, name, ...)               \
	__extension__({                          \
		int failure_ = (error);          \
		PMD_LOG(ERR, name, __VA_ARGS__); \
		-failure_;                       \
	})

#define PMD_NO_MEMORY(name, what) \
	PMD_FAIL(ENOMEM, name, "out of memory for %s. Give DPDK more (-m, or hugepages).", what)

#endif
