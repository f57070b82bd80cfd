/*
 * Omni-Path HFI 100: what the model counts and the real chip does not.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_HFI1_STATISTICS_H
#define HW_HFI1_STATISTICS_H

#include "qom/object.h"
#include "hw/hfi1/regs.h"

typedef enum Hfi1Statistic {
    HFI1_STAT_PIO_PACKETS,
    HFI1_STAT_PIO_WRAPS,
    HFI1_STAT_SDMA_PACKETS,
    HFI1_STAT_SDMA_WRAPS,
    HFI1_STAT_AHG_PACKETS,
    HFI1_STAT_EGRESS_STALLS,
    /* In the order of Hfi1ReceiveType */
    HFI1_STAT_EXPECTED_PACKETS,
    HFI1_STAT_KDETH_EAGER_PACKETS,
    HFI1_STAT_IB_PACKETS,
    HFI1_STAT_ERROR_PACKETS,
    HFI1_STAT_BYPASS_PACKETS,
    HFI1_STAT_SUPPRESSED_HEADERS,
    HFI1_STAT_HEADER_ENTRIES,
    HFI1_STAT_HEADER_QUEUE_WRAPS,
    HFI1_STAT_DATA_TAIL_WRITES,
    HFI1_STAT_EAGER_BUFFERS,
    HFI1_STAT_EAGER_WRAPS,
    HFI1_STAT_RECEIVE_STALLS,
    HFI1_STAT_RECEIVE_DROPS,
    HFI1_STAT_RSM_MATCHES,      /* one for each rule */
    HFI1_STAT_INTERRUPTS = HFI1_STAT_RSM_MATCHES + HFI1_RSM_RULES,
    HFI1_STAT_LINK_UPS,
    HFI1_STAT_FREEZES,
    HFI1_STATISTICS
} Hfi1Statistic;

void hfi1_statistics_class_init(ObjectClass *oc);

#endif
