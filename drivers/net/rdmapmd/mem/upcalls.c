/* SPDX-License-Identifier: BSD-3-Clause */
#include "upcalls.h"

struct rdmapmd_upcalls rdmapmd_upcalls;
