/* SPDX-License-Identifier: BSD-3-Clause */
#include "log.h"

RTE_LOG_REGISTER_DEFAULT(rdmapmd_logtype, NOTICE);

void
rdmapmd_log(uint32_t level, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	rte_vlog(level, rdmapmd_logtype, format, args); /* NOLINT(clang-analyzer-valist.*) */
	va_end(args);
}
