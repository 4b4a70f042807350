/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef MASK_H
#define MASK_H

#include <jansson.h>

/*
 * Replaces IP and MAC addresses, GUIDs, serial numbers, the host's name and users' home folders
 * with placeholders, in every string below @json. Versions and PCI addresses stay.
 */
void mask(json_t *json);

#endif
