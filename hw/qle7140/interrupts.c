/*
 * InfiniPath QLE7140: errors, and the one interrupt message.
 *
 * A summary bit is set again for as long as its cause lasts, because the
 * driver clears it last and would otherwise lose what happened meanwhile.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msi.h"
#include "qle7140.h"
#include "hw/common/trace.h"

#define FREEZING_ERRORS (R_HW_ERR_PIO_PBC_PARITY_MASK | \
                         R_HW_ERR_PIO_LAUNCH_PARITY_MASK | \
                         R_HW_ERR_RXE_MEM_PARITY_MASK)

void qle_hardware_error(QleState *s, uint64_t errors)
{
    s->interrupts.hw_errors.status |= errors;
    if (errors & FREEZING_ERRORS) {
        s->control |= R_CONTROL_FREEZE_MASK;
    }
}

static uint64_t pending(const QleEvents *events)
{
    return events->status & events->mask;
}

static void summarize(QleState *s)
{
    QleInterrupts *i = &s->interrupts;

    qle_error(s, pending(&i->hw_errors) ? R_ERR_HARDWARE_MASK : 0);
    i->sources.status |=
        (pending(&i->errors) ? R_INT_ERROR_MASK : 0) |
        (pending(&i->gpio) ? R_INT_GPIO_MASK : 0) |
        (qle_pio_take_interrupt(s) ? R_INT_PIO_BUF_AVAIL_MASK : 0);
}

void qle_interrupts_send(QleState *s)
{
    QleInterrupts *i = &s->interrupts;
    bool is_due = i->spurious;

    summarize(s);
    for (uint32_t new = pending(&i->sources) & ~i->signalled; new;
         new &= new - 1) {
        is_due |= !hfi_faults_lose_interrupt(&s->card.faults, ctz32(new));
    }
    i->signalled = pending(&i->sources);
    i->spurious = false;
    if (is_due && msi_enabled(&s->card.pci)) {
        trace_qle_interrupt(hfi_name(s), i->sources.status, i->errors.status);
        qle_count(s, A_LB_INT_CNT);
        msi_notify(&s->card.pci, 0);
    }
}

/* Whatever stays pending gets a new message, even after a write of 0. */
static void int_clear_write(const CsrAccess *access)
{
    QleState *s = access->device;

    s->interrupts.signalled = 0;
}

static void raise_bits(const CsrAccess *access)
{
    *access->storage |= access->value;
}

static void raise_hardware_error(const CsrAccess *access)
{
    qle_hardware_error(access->device, access->value);
}

#define MASK(reg, events) \
    CSR(reg, QLE_FIELD(interrupts.events.mask), .rw = CSR_ALL_BITS)
#define STATUS(reg, events, ...) \
    CSR(reg, QLE_FIELD(interrupts.events.status), __VA_ARGS__)
#define CLEAR(reg, events, ...) \
    STATUS(reg, events, .w1c = CSR_ALL_BITS, .write_only = true, __VA_ARGS__)

static const CsrInfo interrupt_rows[] = {
    CSR(INT_BLOCKED),
    MASK(INT_MASK, sources),
    STATUS(INT_STATUS, sources),
    CLEAR(INT_CLEAR, sources, .write = int_clear_write),
    MASK(ERR_MASK, errors),
    STATUS(ERR_STATUS, errors, .raise = raise_bits),
    CLEAR(ERR_CLEAR, errors),
    MASK(HW_ERR_MASK, hw_errors),
    STATUS(HW_ERR_STATUS, hw_errors, .raise = raise_hardware_error),
    CLEAR(HW_ERR_CLEAR, hw_errors),
    MASK(GPIO_MASK, gpio),
    STATUS(GPIO_STATUS, gpio, .raise = raise_bits),
    CLEAR(GPIO_CLEAR, gpio),
    {}
};

const CsrBlock qle_interrupt_csrs = { interrupt_rows };
