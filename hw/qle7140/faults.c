/*
 * InfiniPath QLE7140: the faults that only this card has.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"

static void freeze(const HfiFault *fault)
{
    qle_hardware_error(hfi_fault_device(fault), R_HW_ERR_PIO_PBC_PARITY_MASK);
}

static void overwrite_error_mask(const HfiFault *fault)
{
    QleState *s = hfi_fault_device(fault);

    s->interrupts.errors.mask = hfi_fault_number(fault, "value");
}

static void send_spurious_interrupt(const HfiFault *fault)
{
    QleState *s = hfi_fault_device(fault);

    s->interrupts.spurious = true;
}

static const char *const rhf_flag_names[] = {
    "ib", "tid", "psm-header", "mtu", "length", "parity", "vcrc", "icrc", NULL,
};

static const uint64_t rhf_flags[ARRAY_SIZE(rhf_flag_names) - 1] = {
    R_RHF_IB_ERR_MASK, R_RHF_TID_ERR_MASK, R_RHF_PSM_HEADER_ERR_MASK,
    R_RHF_MTU_ERR_MASK, R_RHF_LEN_ERR_MASK, R_RHF_PARITY_ERR_MASK,
    R_RHF_VCRC_ERR_MASK, R_RHF_ICRC_ERR_MASK,
};

static const HfiFaultKind kinds[] = {
    { "freeze", "The chip freezes on a parity error in a send buffer", freeze },
    { "error-mask", "Something overwrites the error mask", overwrite_error_mask,
      { HFI_NUMBER_KEY("value", UINT64_MAX, "0") } },
    HFI_RHF_ERROR_FAULT(QLE_CONTEXTS, rhf_flag_names),
    HFI_RX_STALL_FAULT(QLE_CONTEXTS),
    HFI_RX_RESUME_FAULT(QLE_CONTEXTS),
    HFI_RX_OVERFLOW_FAULT(QLE_CONTEXTS),
    HFI_LOST_INTERRUPT_FAULT(QLE_INTERRUPT_SOURCES),
    { "spurious-interrupt", "A message comes, and no source is set",
      send_spurious_interrupt },
    {}
};

/* As in the driver's ipathfs */
static const HfiCounterAlias counters[] = {
    { "TxPkt", "TX_DATA_PKT_CNT" },
    { "TxWords", "TX_DWORD_CNT" },
    { "RxPkt", "RX_DATA_PKT_CNT" },
    { "RxWords", "RX_DWORD_CNT" },
    { "IBLinkDown", "IB_LINK_DOWNED_CNT" },
    { "IBLnkRecov", "IB_LINK_ERR_RECOVERY_CNT" },
    { "IBSymbolErr", "IB_SYMBOL_ERR_CNT" },
    { "RxEBP", "RX_EBP_CNT" },
    { "RxICRCerr", "RX_ICRC_ERR_CNT" },
    { "RxVCRCerr", "RX_VCRC_ERR_CNT" },
    { "TxUnsupVL", "TX_UNSUP_VL_ERR_CNT" },
    {}
};

const HfiFaultClass qle_fault_class = { kinds, counters, rhf_flags };
