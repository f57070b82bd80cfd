/*
 * Faults of a card's header queues and interrupts. Each card lists them with
 * its own ranges, and acts on what they leave in HfiFaults.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/common/fault.h"

static HfiQueueFaults *queue_of(const HfiFault *fault)
{
    return &fault->owner->queues[hfi_fault_number(fault, "context")];
}

void hfi_fault_flag_entries(const HfiFault *fault)
{
    queue_of(fault)->flags =
        fault->owner->class->rhf_flags[hfi_fault_number(fault, "flag")];
    queue_of(fault)->flagged_entries = hfi_fault_number(fault, "count");
}

void hfi_fault_stall_queue(const HfiFault *fault)
{
    queue_of(fault)->seems_full = fault->kind->arg;
}

void hfi_fault_overflow_queue(const HfiFault *fault)
{
    queue_of(fault)->overflows = hfi_fault_number(fault, "count");
}

void hfi_fault_lose_interrupts(const HfiFault *fault)
{
    fault->owner->lost_source = hfi_fault_text(fault, "source") ?
                                (int)hfi_fault_number(fault, "source") : -1;
    fault->owner->lost_interrupts = hfi_fault_number(fault, "count");
}
