/*
 * Reading a capture of Omni-Path packets.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_CAPTURE_H
#define QTEST_COMMON_CAPTURE_H

#include "common/packet.h"

const uint8_t *capture_first_record(GBytes *file);
/* Returns the PBC or RHF, and moves @next on. */
uint64_t capture_check_record(const uint8_t **next, bool received,
                              const Packet *packet);

#endif
