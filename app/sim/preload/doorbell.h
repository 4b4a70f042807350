/* SPDX-License-Identifier: BSD-3-Clause */

/* The doorbell registers, which here are plain memory that the model polls. */
#ifndef SIM_DOORBELL_H
#define SIM_DOORBELL_H

/* A NIC hears a doorbell at once. Call this before a QP changes, as well as at each step. */
void doorbells_take(void);

/* Arms the CQs whose doorbells that has found. */
void doorbells_arm_cqs(void);

#endif
