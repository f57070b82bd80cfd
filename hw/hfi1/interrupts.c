/*
 * Omni-Path HFI 100: 768 interrupt sources, mapped onto MSI-X vectors.
 *
 * A source sends one message when it becomes both set and enabled, and no
 * more until the driver clears it. An SDMA engine's three sources have one
 * handler, so while one of them is being served the others are blocked.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "hfi1.h"
#include "hw/common/trace.h"

static unsigned counter_of(unsigned source)
{
    if (source < HFI1_IS_SDMA) {
        return HFI1_ERR_INT_CNT;
    } else if (source < HFI1_IS_PBC) {
        return HFI1_SDMA_INT_CNT;
    } else if (source < HFI1_IS_RCV_AVAIL) {
        return HFI1_MISC_INT_CNT;
    } else if (source < HFI1_IS_RCV_URGENT) {
        return HFI1_RCV_AVAIL_INT_CNT;
    } else if (source < HFI1_IS_SEND_CREDIT) {
        return HFI1_RCV_URGENT_INT_CNT;
    }
    return HFI1_SEND_CREDIT_INT_CNT;
}

static bool must_wait(const Hfi1Cce *cce, unsigned source)
{
    const unsigned word = HFI1_IS_SDMA / 64;
    uint64_t siblings = (BIT_ULL(HFI1_IS_SDMA % 64) |
                         BIT_ULL(HFI1_IS_SDMA_PROGRESS % 64) |
                         BIT_ULL(HFI1_IS_SDMA_IDLE % 64)) <<
                        source % HFI1_SDMA_ENGINES;

    return counter_of(source) == HFI1_SDMA_INT_CNT &&
           (siblings & cce->int_status[word] & cce->int_mask[word] &
            ~cce->int_blocked[word]);
}

static void signal_sources(Hfi1State *s, unsigned word, uint64_t sources)
{
    s->cce.int_blocked[word] |= sources;
    for (; sources; sources &= sources - 1) {
        unsigned source = word * 64 + ctz64(sources);
        unsigned vector = hfi1_table_entry(s->cce.int_map, source,
                                           BITS_PER_BYTE);

        if (must_wait(&s->cce, source)) {
            continue;
        }
        s->cce.int_blocked[word] &= ~BIT_ULL(source % 64);
        trace_hfi1_interrupt(hfi_name(s), source, vector);
        hfi1_count32(&s->cce.int_counters[counter_of(source)], 1);
        if (!hfi_faults_lose_interrupt(&s->card.faults, source)) {
            set_bit(vector, s->cce.vectors_due);
        }
    }
}

static void set_sources(Hfi1State *s, unsigned word, uint64_t sources)
{
    uint64_t rising = sources & ~s->cce.int_status[word];

    s->cce.int_status[word] |= sources;
    signal_sources(s, word, rising & s->cce.int_mask[word]);
}

void hfi1_interrupt(Hfi1State *s, unsigned source)
{
    set_sources(s, source / 64, BIT_ULL(source % 64));
}

void hfi1_interrupts_send(Hfi1State *s)
{
    unsigned vector;

    while ((vector = find_first_bit(s->cce.vectors_due, HFI1_MSIX_VECTORS)) <
           HFI1_MSIX_VECTORS) {
        clear_bit(vector, s->cce.vectors_due);
        s->card.statistics[HFI1_STAT_INTERRUPTS]++;
        if (msix_enabled(&s->card.pci)) {
            msix_notify(&s->card.pci, vector);
        }
    }
}

/* A pulse, not a level: the driver leaves some status bits set for long. */
void hfi1_error(Hfi1State *s, Hfi1Errors *errors, unsigned source,
                uint64_t bits)
{
    trace_hfi1_error(hfi_name(s), source, bits);
    errors->status |= bits;
    if (bits & errors->mask) {
        hfi1_interrupt(s, source);
    }
}

void hfi1_error_mask_write(const CsrAccess *access)
{
    const Hfi1Errors *errors = container_of(access->storage, Hfi1Errors, mask);

    if (errors->status & csr_rising(access)) {
        hfi1_interrupt(access->device, access->info->arg + access->index);
    }
}

static void mask_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    signal_sources(s, access->index,
                   s->cce.int_status[access->index] & csr_rising(access));
}

static void clear_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    uint64_t *blocked = &s->cce.int_blocked[access->index];

    *blocked &= *access->storage;
    signal_sources(s, access->index, *blocked & s->cce.int_mask[access->index]);
}

static void force_write(const CsrAccess *access)
{
    set_sources(access->device, access->index, access->value);
}

static uint64_t pba_read(const CsrAccess *access)
{
    const PCIDevice *dev = access->device;

    return ldq_le_p(dev->msix_pba + (size_t)access->index * CSR_BYTES);
}

static const CsrInfo interrupt_rows[] = {
    CSR(CCE_MSIX_PBA, .elements = HFI1_MSIX_VECTORS / 64, .read = pba_read),
    CSR(CCE_INT_MAP, HFI1_FIELD(cce.int_map), .rw = CSR_ALL_BITS),
    CSR(CCE_INT_STATUS, HFI1_FIELD(cce.int_status)),
    CSR(CCE_INT_MASK, HFI1_FIELD(cce.int_mask), .rw = CSR_ALL_BITS,
        .write = mask_write),
    CSR(CCE_INT_CLEAR, HFI1_FIELD(cce.int_status), .w1c = CSR_ALL_BITS,
        .write_only = true, .write = clear_write),
    CSR(CCE_INT_FORCE, .elements = HFI1_INT_WORDS, .write = force_write),
    CSR(CCE_INT_BLOCKED, HFI1_FIELD(cce.int_blocked)),
    CSR_COUNTER32(CCE_INT_COUNTER_ARRAY32, HFI1_FIELD(cce.int_counters)),
    {}
};

const CsrBlock hfi1_interrupt_csrs = { interrupt_rows };
