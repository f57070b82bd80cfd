/*
 * Omni-Path HFI 100: the port's configuration and errors (DCC), and the link
 * control block (LCB). The cable needs no retries, so the LCB only stores.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

/* What the driver expects of a short cable, in link transfer packets. */
#define ROUND_TRIP_LTPS 16

void hfi1_dc_set_logical_state(Hfi1State *s, Hfi1LogicalState state)
{
    trace_hfi1_logical_state(hfi_name(s), state);
    s->dc.port_config = FIELD_DP64(s->dc.port_config, DCC_CFG_PORT_CONFIG,
                                   LINK_STATE, state);
}

void hfi1_dc_receive_error(Hfi1State *s, const PacketHeader *header,
                           Hfi1PortRcvError error)
{
    s->counters.rcv_errors++;
    /* The details are of the first error since the driver last looked. */
    if (!(s->dc.errors.status & R_DCC_ERR_FLG_RCVPORT_MASK)) {
        s->dc.portrcv_info = error;
        s->dc.portrcv_header[0] = ldq_le_p(header->bytes);
        s->dc.portrcv_header[1] = ldq_le_p(header->bytes + PACKET_FLIT_BYTES);
    }
    hfi1_error(s, &s->dc.errors, HFI1_IS_DCC, R_DCC_ERR_FLG_RCVPORT_MASK);
}

/*
 * The driver rewrites the whole register to change the MTU, so a state that
 * it read a moment ago must not undo what the link has done since.
 */
static void port_config_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    unsigned wanted = FIELD_EX64(access->value, DCC_CFG_PORT_CONFIG,
                                 LINK_STATE);

    if ((wanted == HFI1_PORT_ARMED || wanted == HFI1_PORT_ACTIVE) &&
        wanted == hfi1_logical_state(s) + 1) {
        hfi1_dc_set_logical_state(s, wanted);
    }
}

static uint64_t while_link_is_up(const CsrAccess *access)
{
    const Hfi1State *s = access->device;

    return s->link.state == HFI1_PHYS_LINK_UP ? access->info->arg : 0;
}

#define SETTING(reg) CSR(reg, .rw = CSR_ALL_BITS)

static const CsrInfo dc_rows[] = {
    SETTING(DCC_CFG_RESET),
    CSR(DCC_CFG_PORT_CONFIG, HFI1_FIELD(dc.port_config),
        .reset = (uint64_t)HFI1_PORT_DOWN <<
                 R_DCC_CFG_PORT_CONFIG_LINK_STATE_SHIFT,
        .rw = ~R_DCC_CFG_PORT_CONFIG_LINK_STATE_MASK,
        .hw = R_DCC_CFG_PORT_CONFIG_LINK_STATE_MASK,
        .write = port_config_write),
    CSR(DCC_CFG_PORT_CONFIG1, HFI1_FIELD(dc.port_config1), .rw = UINT32_MAX),
    CSR(DCC_CFG_SC_VL_TABLE, HFI1_FIELD(dc.sc_vl_table), .rw = CSR_ALL_BITS),
    CSR(DCC_CFG_LED_CNTRL, HFI1_FIELD(dc.led),
        .rw = R_DCC_CFG_LED_CNTRL_BLINK_RATE_MASK |
              R_DCC_CFG_LED_CNTRL_SOFTWARE_MASK),
    HFI1_ERROR_STATUS(DCC_ERR_FLG, dc.errors, HFI1_IS_DCC),
    HFI1_ERROR_MASK(DCC_ERR_FLG_EN, dc.errors, HFI1_IS_DCC),
    HFI1_ERROR_CLEAR(DCC_ERR_FLG_CLR, dc.errors),
    CSR(DCC_ERR_INFO_PORTRCV, HFI1_FIELD(dc.portrcv_info)),
    CSR(DCC_ERR_INFO_PORTRCV_HDR, HFI1_FIELD(dc.portrcv_header)),
    CSR(DCC_ERR_INFO_FMCONFIG),
    CSR(DCC_ERR_INFO_UNCORRECTABLE),

    SETTING(DC_LCB_CFG_RUN),
    SETTING(DC_LCB_CFG_TX_FIFOS_RESET),
    SETTING(DC_LCB_CFG_TX_FIFOS_RADR),
    SETTING(DC_LCB_CFG_RX_FIFOS_RADR),
    SETTING(DC_LCB_CFG_IGNORE_LOST_RCLK),
    SETTING(DC_LCB_CFG_REINIT_AS_SLAVE),
    SETTING(DC_LCB_CFG_CNT_FOR_SKIP_STALL),
    SETTING(DC_LCB_CFG_CRC_MODE),
    SETTING(DC_LCB_CFG_LN_DCLK),
    CSR(DC_LCB_CFG_LOOPBACK, HFI1_FIELD(dc.lcb_loopback), .rw = CSR_ALL_BITS),
    SETTING(DC_LCB_CFG_LANE_WIDTH),
    SETTING(DC_LCB_CFG_CLK_CNTR),
    SETTING(DC_LCB_CFG_LINK_KILL_EN),
    SETTING(DC_LCB_CFG_ALLOW_LINK_UP),
    HFI1_ERROR_STATUS(DC_LCB_ERR_FLG, dc.lcb_errors, HFI1_IS_LCB),
    HFI1_ERROR_MASK(DC_LCB_ERR_EN, dc.lcb_errors, HFI1_IS_LCB),
    HFI1_ERROR_CLEAR(DC_LCB_ERR_CLR, dc.lcb_errors),
    CSR(DC_LCB_STS_LINK_TRANSFER_ACTIVE, .read = while_link_is_up, .arg = true),
    CSR(DC_LCB_STS_ROUND_TRIP_LTP_CNT, .read = while_link_is_up,
        .arg = ROUND_TRIP_LTPS),
    {}
};

const CsrBlock hfi1_dc_csrs = { dc_rows, HFI1_RESET_DC };

void hfi1_dc_reset(Hfi1State *s)
{
    hfi1_link_stop(s);
    csr_reset(&s->card.csrs, HFI1_RESET_DC);
    hfi1_8051_reset(s);
}
