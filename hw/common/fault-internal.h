/*
 * Between the parts of fault injection.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_FAULT_INTERNAL_H
#define HW_COMMON_FAULT_INTERNAL_H

#include "hw/common/fault.h"

#define HFI_FAULTS_MAX 256
#define HFI_FAULT_MAX_US ((uint64_t)G_TIME_SPAN_HOUR)

/* fault-parse.c: a text, or a dictionary with a "kind", gives HfiFaults. */
GPtrArray *hfi_faults_parse(HfiFaults *faults, QObject *request, Error **errp);
void hfi_fault_free(void *fault);
char *hfi_faults_help(const HfiFaults *faults);

/* fault-kinds.c, fault-packets.c */
extern const HfiFaultKind hfi_card_faults[], hfi_packet_faults[];
void hfi_packet_faults_clear(HfiFaults *faults);

#endif
