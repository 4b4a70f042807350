/* SPDX-License-Identifier: BSD-3-Clause */
/* Destroying verbs objects. */
#ifndef RDMAPMD_NIC_DESTROY_H
#define RDMAPMD_NIC_DESTROY_H

#include <stdlib.h>
#include <string.h>

#include "os/log.h"

#define RDMAPMD_DESTROY_ATTEMPTS 3

/*
 * Call @destroy on @object unless it is NULL, and clear the pointer. A caller that is tearing down
 * has no way back, so a refusal is retried here. Evaluates to 0, or to the error if the object
 * still exists.
 */
#define PMD_DESTROY(name, destroy, object)                                                        \
	__extension__({                                                                           \
		int error_ = 0;                                                                   \
		for (int try_ = 0; (object) != NULL && try_ < RDMAPMD_DESTROY_ATTEMPTS; try_++) { \
			error_ = abs(destroy(object));                                            \
			if (error_ == 0)                                                          \
				break;                                                            \
			PMD_LOG(WARNING, name, #destroy " failed: %s.", strerror(error_));        \
		}                                                                                 \
		(object) = NULL;                                                                  \
		error_;                                                                           \
	})

#endif
