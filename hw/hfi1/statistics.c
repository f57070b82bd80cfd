/*
 * Omni-Path HFI 100: what the model counts and the real chip does not.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"

QEMU_BUILD_BUG_ON((int)HFI1_STATISTICS > HFI_MAX_STATISTICS);

const char *const hfi1_statistic_names[HFI1_STATISTICS + 1] = {
    [HFI1_STAT_PIO_PACKETS] = "pio-packets",
    [HFI1_STAT_PIO_WRAPS] = "pio-wraps",
    [HFI1_STAT_SDMA_PACKETS] = "sdma-packets",
    [HFI1_STAT_SDMA_WRAPS] = "sdma-wraps",
    [HFI1_STAT_AHG_PACKETS] = "ahg-packets",
    [HFI1_STAT_EGRESS_STALLS] = "egress-stalls",
    [HFI1_STAT_EXPECTED_PACKETS] = "expected-packets",
    [HFI1_STAT_KDETH_EAGER_PACKETS] = "kdeth-eager-packets",
    [HFI1_STAT_IB_PACKETS] = "ib-packets",
    [HFI1_STAT_ERROR_PACKETS] = "error-packets",
    [HFI1_STAT_BYPASS_PACKETS] = "bypass-packets",
    [HFI1_STAT_SUPPRESSED_HEADERS] = "suppressed-headers",
    [HFI1_STAT_HEADER_ENTRIES] = "header-entries",
    [HFI1_STAT_HEADER_QUEUE_WRAPS] = "header-queue-wraps",
    [HFI1_STAT_DATA_TAIL_WRITES] = "data-tail-writes",
    [HFI1_STAT_EAGER_BUFFERS] = "eager-buffers",
    [HFI1_STAT_EAGER_WRAPS] = "eager-wraps",
    [HFI1_STAT_RECEIVE_STALLS] = "receive-stalls",
    [HFI1_STAT_RECEIVE_DROPS] = "receive-drops",
    [HFI1_STAT_RSM_MATCHES] = "rsm0-matches",
    [HFI1_STAT_RSM_MATCHES + 1] = "rsm1-matches",
    [HFI1_STAT_RSM_MATCHES + 2] = "rsm2-matches",
    [HFI1_STAT_RSM_MATCHES + 3] = "rsm3-matches",
    [HFI1_STAT_INTERRUPTS] = "interrupts",
    [HFI1_STAT_LINK_UPS] = "link-ups",
    [HFI1_STAT_FREEZES] = "freezes",
};
