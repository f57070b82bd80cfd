/*
 * Omni-Path HFI 100: chip control, which is identity, freeze and port reset.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

enum { REVISION_MAJOR = 7, SOFTWARE_LEVEL = 3 };

uint8_t hfi1_revision(const Hfi1State *s)
{
    static const uint8_t minor[] = {
        [HFI1_STEPPING_A0] = 0x00,
        [HFI1_STEPPING_B1] = 0x11,
    };

    return minor[s->stepping];
}

static uint64_t revision_read(const CsrAccess *access)
{
    return hfi1_revision(access->device) |
           REVISION_MAJOR << R_CCE_REVISION_MAJOR_SHIFT |
           SOFTWARE_LEVEL << R_CCE_REVISION_SW_SHIFT;
}

void hfi1_freeze(Hfi1State *s)
{
    trace_hfi1_freeze(hfi_name(s));
    s->card.statistics[HFI1_STAT_FREEZES]++;
    s->cce.status |= R_CCE_STATUS_FROZE_MASK;
    s->link.host_busy |= HFI1_HOST_RECOVERING;
    hfi1_rx_retry(s);
}

static void unfreeze(Hfi1State *s)
{
    trace_hfi1_unfreeze(hfi_name(s));
    s->cce.status &= ~R_CCE_STATUS_FROZE_MASK;
    hfi1_sdma_unfreeze(s);
    hfi_port_kick(&s->card.port);
}

static void ctrl_write(const CsrAccess *access)
{
    const uint64_t modelled = R_CCE_CTRL_FREEZE_MASK | R_CCE_CTRL_UNFREEZE_MASK;
    Hfi1State *s = access->device;

    if (access->value & R_CCE_CTRL_FREEZE_MASK) {
        hfi1_freeze(s);
    } else if ((access->value & R_CCE_CTRL_UNFREEZE_MASK) &&
               hfi1_is_frozen(s)) {
        unfreeze(s);
    }
    if (access->value & ~modelled) {
        hfi_unimplemented(s, "CCE_CTRL: 0x%" PRIx64, access->value & ~modelled);
    }
}

static void dc_ctrl_write(const CsrAccess *access)
{
    if (access->value & R_CCE_DC_CTRL_RESET_MASK) {
        hfi1_dc_reset(access->device);
    }
}

static const CsrInfo cce_rows[] = {
    CSR(CCE_REVISION, .read = revision_read),
    CSR(CCE_REVISION2),     /* function 0 of RTL silicon */
    CSR(CCE_CTRL, .write = ctrl_write),
    CSR(CCE_STATUS, HFI1_FIELD(cce.status)),
    CSR(CCE_SCRATCH, .elements = HFI1_SCRATCH_REGISTERS, .rw = CSR_ALL_BITS),
    HFI1_ERROR_STATUS(CCE_ERR_STATUS, cce.errors, HFI1_IS_CCE_ERR),
    HFI1_ERROR_MASK(CCE_ERR_MASK, cce.errors, HFI1_IS_CCE_ERR),
    HFI1_ERROR_CLEAR(CCE_ERR_CLEAR, cce.errors),
    CSR(CCE_DC_CTRL, HFI1_FIELD(cce.dc_ctrl), .reset = R_CCE_DC_CTRL_RESET_MASK,
        .rw = R_CCE_DC_CTRL_RESET_MASK, .write = dc_ctrl_write),
    CSR(CCE_PCIE_CTRL, .rw = UINT16_MAX),
    {}
};

const CsrBlock hfi1_cce_csrs = { cce_rows };
