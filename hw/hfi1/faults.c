/*
 * Omni-Path HFI 100: the faults that only this card has.
 *
 * Those that last are kept in Hfi1Mischief, which no reset clears, so that a
 * fault from the command line meets the driver's probe.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hfi1.h"

/* The errors on which the driver expects the chip to have frozen itself. */
static const uint64_t freezing_errors[] = {
    [HFI1_IS_RCV_ERR] = 0x9eabf7bfffebb540,
    [HFI1_IS_PIO_ERR] = 0xf3fed9ffe,
    [HFI1_IS_SDMA_ERR] = 0x7,
    [HFI1_IS_EGRESS_ERR] = 0x3ff0000e988,
};

static void raise_error(Hfi1State *s, Hfi1Errors *errors, unsigned source,
                        uint64_t bits)
{
    if (source - HFI1_IS_SDMA_ENG_ERR < HFI1_SDMA_ENGINES) {
        hfi1_sdma_halt(s, source - HFI1_IS_SDMA_ENG_ERR, bits);
    } else if (source - HFI1_IS_SEND_CTXT_ERR < HFI1_SEND_CONTEXTS) {
        hfi1_pio_halt(s, source - HFI1_IS_SEND_CTXT_ERR, bits);
    } else {
        if (source < ARRAY_SIZE(freezing_errors) &&
            (bits & freezing_errors[source])) {
            hfi1_freeze(s);
        }
        hfi1_error(s, errors, source, bits);
    }
}

void hfi1_error_raise(const CsrAccess *access)
{
    raise_error(access->device,
                container_of(access->storage, Hfi1Errors, status),
                access->info->arg + access->index, access->value);
}

static void freeze(const HfiFault *fault)
{
    Hfi1State *s = hfi_fault_device(fault);

    raise_error(s, &s->pio.errors, HFI1_IS_PIO_ERR,
                R_SEND_PIO_ERR_STATUS_STATE_MACHINE_MASK);
}

static bool context_is_enabled(const HfiFault *fault, Error **errp)
{
    Hfi1State *s = hfi_fault_device(fault);
    unsigned context = hfi_fault_number(fault, "context");
    g_autoptr(GString) enabled = g_string_new(NULL);

    if (s->pio.contexts[context].ctrl & R_SEND_CTXT_CTRL_ENABLE_MASK) {
        return true;
    }
    for (unsigned each = 0; each < HFI1_SEND_CONTEXTS; each++) {
        if (s->pio.contexts[each].ctrl & R_SEND_CTXT_CTRL_ENABLE_MASK) {
            g_string_append_printf(enabled, " %u", each);
        }
    }
    error_setg(errp, "hardware send context %u is not enabled; these are:%s",
               context, enabled->len ? enabled->str : " none");
    return false;
}

static void halt_context(const HfiFault *fault)
{
    hfi1_pio_halt(hfi_fault_device(fault), hfi_fault_number(fault, "context"),
                  R_SEND_CTXT_ERR_INCONSISTENT_SOP_MASK);
}

static void halt_engine(const HfiFault *fault)
{
    hfi1_sdma_halt(hfi_fault_device(fault), hfi_fault_number(fault, "engine"),
                   R_SDMA_ERR_TIMEOUT_MASK);
}

/* For faults that hit the next few times that something is done. */
static void set_count(const HfiFault *fault)
{
    Hfi1State *s = hfi_fault_device(fault);

    *(uint32_t *)((char *)&s->mischief + fault->kind->arg) =
        hfi_fault_number(fault, "count");
}

static void spoil_sequence(const HfiFault *fault)
{
    Hfi1State *s = hfi_fault_device(fault);

    s->mischief.wrong_sequences[hfi_fault_number(fault, "context")] =
        hfi_fault_number(fault, "count");
}

static const char *const rhf_flag_names[] = {
    "kdeth-length", "dc-uncorrectable", "dc", "tid", "length", "ecc", "icrc",
    "type", "error-type", "unknown-type", NULL,
};

static const uint64_t rhf_flags[ARRAY_SIZE(rhf_flag_names) - 1] = {
    R_RHF_KDETH_LEN_ERR_MASK, R_RHF_DC_UNC_ERR_MASK, R_RHF_DC_ERR_MASK,
    R_RHF_TID_ERR_MASK, R_RHF_LEN_ERR_MASK, R_RHF_ECC_ERR_MASK,
    R_RHF_ICRC_ERR_MASK, BIT_ULL(R_RHF_TYPE_ERR_SHIFT),
    /* What these make of an InfiniBand packet's type */
    HFI1_RCV_ERROR << R_RHF_TYPE_SHIFT, HFI1_RCV_BYPASS << R_RHF_TYPE_SHIFT,
};

static void send_spurious_interrupt(const HfiFault *fault)
{
    Hfi1State *s = hfi_fault_device(fault);

    set_bit(hfi1_table_entry(s->cce.int_map, hfi_fault_number(fault, "source"),
                             BITS_PER_BYTE), s->cce.vectors_due);
}

static const char *const lane_counts[] = { "1", "2", "3", NULL };

static bool link_has_lanes(const HfiFault *fault, Error **errp)
{
    Hfi1State *s = hfi_fault_device(fault);

    if (s->link.state != HFI1_PHYS_LINK_UP) {
        error_setg(errp, "the link is not up");
        return false;
    }
    return true;
}

static void fail_lanes(const HfiFault *fault)
{
    hfi1_link_downgrade(hfi_fault_device(fault),
                        HFI1_LINK_LANES - 1 - hfi_fault_number(fault, "lanes"));
}

static const char *const alarm_names[] = {
    [QSFP_TOO_HOT] = "hot", [QSFP_TOO_COLD] = "cold",
    [QSFP_HIGH_VOLTAGE] = "high-voltage", [QSFP_LOW_VOLTAGE] = "low-voltage",
    [QSFP_LOW_RX_POWER] = "low-rx-power", NULL,
};

static bool module_is_powered(const HfiFault *fault, Error **errp)
{
    Hfi1State *s = hfi_fault_device(fault);

    if (!s->qsfp.module->powered) {
        error_setg(errp, "the module is absent or held in reset");
        return false;
    }
    return true;
}

static void raise_alarm(const HfiFault *fault)
{
    Hfi1State *s = hfi_fault_device(fault);

    qsfp_module_raise_alarm(s->qsfp.module, hfi_fault_number(fault, "alarm"));
    hfi1_qsfp_update(s);
}

static void fail_i2c(const HfiFault *fault)
{
    Hfi1State *s = hfi_fault_device(fault);

    s->qsfp.module->deaf_until_us = qemu_clock_get_us(QEMU_CLOCK_VIRTUAL) +
                                    hfi_fault_number(fault, "us");
}

static void overheat(const HfiFault *fault)
{
    hfi1_set_temperature(hfi_fault_device(fault),
                         hfi_fault_number(fault, "celsius"));
}

static void clear(DeviceState *device)
{
    Hfi1State *s = HFI1(device);

    memset(&s->mischief, 0, sizeof(s->mischief));
    s->qsfp.module->deaf_until_us = 0;
}

QEMU_BUILD_BUG_ON(HFI1_RCV_CONTEXTS > HFI_FAULT_QUEUES);

static const HfiFaultKind kinds[] = {
    { "freeze", "The chip freezes on an internal error", freeze },
    { "send-halt", "A send context, by its hardware number, halts",
      halt_context,
      { HFI_NUMBER_KEY("context", HFI1_SEND_CONTEXTS - 1, "159") },
      .is_possible = context_is_enabled },
    { "sdma-halt", "An SDMA engine times out and halts", halt_engine,
      { HFI_NUMBER_KEY("engine", HFI1_SDMA_ENGINES - 1, "0") } },
    { "bad-rhf-seq", "Header queue entries have a wrong sequence number",
      spoil_sequence, { HFI_CONTEXT_KEY(HFI1_RCV_CONTEXTS), HFI_COUNT_KEY } },
    HFI_RHF_ERROR_FAULT(HFI1_RCV_CONTEXTS, rhf_flag_names),
    HFI_RX_STALL_FAULT(HFI1_RCV_CONTEXTS),
    HFI_RX_RESUME_FAULT(HFI1_RCV_CONTEXTS),
    HFI_RX_OVERFLOW_FAULT(HFI1_RCV_CONTEXTS),
    HFI_LOST_INTERRUPT_FAULT(HFI1_INT_SOURCES),
    { "spurious-interrupt", "A source's message comes, and it is not set",
      send_spurious_interrupt,
      { HFI_NUMBER_KEY("source", HFI1_INT_SOURCES - 1, "192") } },
    { "8051-timeout", "Firmware commands get no answer", set_count,
      { HFI_COUNT_KEY }, .arg = offsetof(Hfi1Mischief, ignored_commands) },
    { "auth-fail", "Firmware images fail authentication", set_count,
      { HFI_COUNT_KEY }, .arg = offsetof(Hfi1Mischief, refused_images) },
    { "link-fail", "Link negotiations fail", set_count, { HFI_COUNT_KEY },
      .arg = offsetof(Hfi1Mischief, failed_trainings) },
    { "lane-fail", "This end loses lanes, and the link narrows", fail_lanes,
      { HFI_CHOICE_KEY("lanes", lane_counts, "1") },
      .is_possible = link_has_lanes },
    { "qsfp-alarm", "The cable's module raises an alarm", raise_alarm,
      { HFI_CHOICE_KEY("alarm", alarm_names, "hot") },
      .is_possible = module_is_powered },
    { "i2c-fail", "The cable's module does not answer for a while", fail_i2c,
      { HFI_NUMBER_KEY("us", UINT32_MAX, "500000") } },
    { "overheat", "The chip's temperature changes; 105 is critical", overheat,
      { HFI_NUMBER_KEY("celsius", UINT8_MAX, "110") } },
    {}
};

/* As in hw_counters */
static const HfiCounterAlias counters[] = {
    { "DcXmitPkts", "DCC_PRF_PORT_XMIT_PKTS_CNT" },
    { "DcRcvPkts", "DCC_PRF_PORT_RCV_PKTS_CNT" },
    { "DcXmitFlits", "DCC_PRF_PORT_XMIT_DATA_CNT" },
    { "DcRcvFlits", "DCC_PRF_PORT_RCV_DATA_CNT" },
    { "DcMcXmitPkts", "DCC_PRF_PORT_XMIT_MULTICAST_CNT" },
    { "DcMcRcvPkts", "DCC_PRF_PORT_RCV_MULTICAST_PKT_CNT" },
    { "DcRecvErr", "DCC_ERR_PORTRCV_ERR_CNT" },
    { "DcUnctblErr", "DCC_ERR_UNCORRECTABLE_CNT" },
    { "DcFmCfgErr", "DCC_ERR_FMCONFIG_ERR_CNT" },
    { "DcRmtPhyErr", "DCC_ERR_RCVREMOTE_PHY_ERR_CNT" },
    { "DcDroppedPkt", "DCC_ERR_DROPPED_PKT_CNT" },
    { "DcRcvFcn", "DCC_PRF_PORT_RCV_FECN_CNT" },
    { "DcRcvBcn", "DCC_PRF_PORT_RCV_BECN_CNT" },
    { "DcTotCrc", "DC_LCB_ERR_INFO_TOTAL_CRC_ERR" },
    { "DcTxReplay", "DC_LCB_ERR_INFO_TX_REPLAY_CNT" },
    { "DcRxReplay", "DC_LCB_ERR_INFO_RX_REPLAY_CNT" },
    { "DcLinkSeqCrc", "DC_LCB_ERR_INFO_SEQ_CRC_CNT" },
    { "RxLenErr", "RCV_COUNTER_ARRAY32[0]" },
    { "RxShrErr", "RCV_COUNTER_ARRAY32[2]" },
    { "RxICrcErr", "RCV_COUNTER_ARRAY32[6]" },
    { "RxEbpCnt", "RCV_COUNTER_ARRAY32[9]" },
    { "RcvOverflow", "RCV_COUNTER_ARRAY32[10]" },
    { "TxDropped", "SEND_COUNTER_ARRAY32[5]" },
    { "TxWait", "SEND_COUNTER_ARRAY64[2]" },
    {}
};

const HfiFaultClass hfi1_fault_class = { kinds, counters, rhf_flags, clear };
