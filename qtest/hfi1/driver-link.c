/*
 * The tests' HFI 100 driver: the 8051's commands, and link training.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

/* The Linux driver's defaults */
enum {
    TX_SETTINGS = 0x0200000f,
    LOCAL_PHY = 0x10,
    LOCAL_FABRIC = 0x0031100b,
    LINK_MODE = 0x08000008,
    LOCAL_DEVICE = 0x24f011,
    VL_CREDITS = 0x44,
};

uint64_t hfi1_try_command(Hfi1 *hfi, unsigned type, uint64_t data)
{
    uint64_t command = IN_FIELD(HOST_CMD_0, TYPE, type) |
                       IN_FIELD(HOST_CMD_0, DATA, data);
    uint64_t reply;

    hfi1_write(hfi, A_DC_DC8051_CFG_HOST_CMD_0, command);
    hfi1_write(hfi, A_DC_DC8051_CFG_HOST_CMD_0,
               command | R_HOST_CMD_0_NEW_MASK);
    reply = hfi1_read(hfi, A_DC_DC8051_CFG_HOST_CMD_1);
    hfi1_write(hfi, A_DC_DC8051_CFG_HOST_CMD_0, 0);
    return reply;
}

uint64_t hfi1_command(Hfi1 *hfi, unsigned type, uint64_t data)
{
    uint64_t reply = hfi1_try_command(hfi, type, data);

    assert_field(reply, HOST_CMD_1, COMPLETED, true);
    assert_field(reply, HOST_CMD_1, CODE, HFI1_CMD_SUCCESS);
    return FIELD_EX64(reply, HOST_CMD_1, DATA);
}

uint64_t hfi1_read_8051(Hfi1 *hfi, unsigned address)
{
    uint64_t data;

    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_CTRL, address);
    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_CTRL,
               address | R_RAM_ACCESS_CTRL_READ_MASK);
    assert_csr(hfi, A_DC_DC8051_CFG_RAM_ACCESS_STATUS,
               R_RAM_ACCESS_STATUS_COMPLETED_MASK);
    data = hfi1_read(hfi, A_DC_DC8051_CFG_RAM_ACCESS_RD_DATA);
    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_CTRL, 0);
    return data;
}

uint32_t hfi1_read_field(Hfi1 *hfi, unsigned field)
{
    return hfi1_read_8051(hfi, field * sizeof(uint32_t)) >> field % 2 * 32;
}

void hfi1_load_field(Hfi1 *hfi, unsigned field, uint32_t value)
{
    hfi1_command(hfi, HFI1_CMD_LOAD_CONFIG,
                 IN_FIELD(LOAD_CONFIG, FIELD, field) |
                 IN_FIELD(LOAD_CONFIG, LANE, HFI1_GENERAL_LANE) | value);
}

void hfi1_expect_message(Hfi1 *hfi, uint64_t messages)
{
    hfi1_expect_interrupt(hfi, HFI1_IS_8051);
    assert_csr(hfi, A_DC_DC8051_ERR_FLG, R_DC8051_ERR_SET_BY_8051_MASK);
    hfi1_write(hfi, A_DC_DC8051_ERR_CLR, R_DC8051_ERR_SET_BY_8051_MASK);
    assert_csr(hfi, A_DC_DC8051_DBG_ERR_INFO_SET_BY_8051, messages);
}

Hfi1PhysicalState hfi1_physical_state(Hfi1 *hfi)
{
    return FIELD_EX64(hfi1_read(hfi, A_DC_DC8051_STS_CUR_STATE), CUR_STATE,
                      PORT);
}

Hfi1LogicalState hfi1_logical_state(Hfi1 *hfi)
{
    return FIELD_EX64(hfi1_read(hfi, A_DCC_CFG_PORT_CONFIG),
                      DCC_CFG_PORT_CONFIG, LINK_STATE);
}

void hfi1_request_logical_state(Hfi1 *hfi, Hfi1LogicalState state)
{
    hfi1_modify(hfi, A_DCC_CFG_PORT_CONFIG,
                R_DCC_CFG_PORT_CONFIG_LINK_STATE_MASK,
                IN_FIELD(DCC_CFG_PORT_CONFIG, LINK_STATE, state));
}

void hfi1_link_poll(Hfi1 *hfi, uint32_t mode)
{
    hfi1_load_field(hfi, HFI1_FIELD_TX_SETTINGS, TX_SETTINGS);
    hfi1_load_field(hfi, HFI1_FIELD_LOCAL_PHY, LOCAL_PHY);
    hfi1_load_field(hfi, HFI1_FIELD_LOCAL_FABRIC, LOCAL_FABRIC);
    hfi1_load_field(hfi, HFI1_FIELD_LOCAL_LINK_MODE, LINK_MODE | mode);
    hfi1_load_field(hfi, HFI1_FIELD_LOCAL_DEVICE, LOCAL_DEVICE);
    hfi1_command(hfi, HFI1_CMD_SET_PHYSICAL_STATE, HFI1_PHYS_POLLING);
    g_assert_cmphex(hfi1_physical_state(hfi), ==, HFI1_PHYS_POLLING);
}

void hfi1_link_verify(Hfi1 *hfi)
{
    hfi1_expect_message(hfi, R_HOST_MSG_VERIFY_CAP_MASK);
    g_assert_cmphex(hfi1_physical_state(hfi), ==, HFI1_PHYS_VERIFY_CAP);
    hfi1_write(hfi, A_SEND_CM_CREDIT_VL15, 0);
    hfi1_command(hfi, HFI1_CMD_SET_PHYSICAL_STATE, HFI1_PHYS_LINK_UP);
}

void hfi1_link_init(Hfi1 *hfi)
{
    hfi1_expect_message(hfi, R_HOST_MSG_LINK_UP_MASK);
    g_assert_cmphex(hfi1_physical_state(hfi), ==, HFI1_PHYS_LINK_UP);
    g_assert_cmpint(hfi1_logical_state(hfi), ==, HFI1_PORT_INIT);
    hfi1_modify(hfi, A_RCV_CTRL, 0, R_RCV_CTRL_PORT_ENABLE_MASK);
    hfi1_write(hfi, A_SEND_CM_CREDIT_VL15, VL_CREDITS);
    if (hfi->peer && hfi->peer->cable.link.local.phase == LINK_ACCEPTED) {
        WAIT_FOR(link_is_up(&hfi->peer->cable.link));
    }
}

void hfi1_link_activate(Hfi1 *hfi)
{
    hfi1_write(hfi, A_DCC_CFG_PORT_CONFIG1,
               TEST_LID | R_DCC_CFG_PORT_CONFIG1_DLID_MASK_MASK);
    for (unsigned vl = 0; vl < HFI1_DATA_VLS; vl++) {
        hfi1_write(hfi, ARRAY_CSR(SEND_CM_CREDIT_VL, vl), VL_CREDITS);
    }
    hfi1_request_logical_state(hfi, HFI1_PORT_ARMED);
    hfi1_request_logical_state(hfi, HFI1_PORT_ACTIVE);
    g_assert_cmpint(hfi1_logical_state(hfi), ==, HFI1_PORT_ACTIVE);
}

void hfi1_link_finish(Hfi1 *hfi)
{
    hfi1_link_verify(hfi);
    hfi1_link_init(hfi);
    hfi1_link_activate(hfi);
}

void hfi1_link_up(Hfi1 *hfi)
{
    if (hfi->peer) {
        peer_poll(hfi->peer);
    }
    hfi1_link_poll(hfi, 0);
    hfi1_link_finish(hfi);
}

void hfi1_link_up_pair(Hfi1 *one, Hfi1 *other)
{
    void (*const steps[])(Hfi1 *) = {
        hfi1_link_verify, hfi1_link_init, hfi1_link_activate,
    };

    hfi1_link_poll(one, 0);
    hfi1_link_poll(other, 0);
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
        steps[i](one);
        steps[i](other);
    }
}

void hfi1_expect_link_down(Hfi1 *hfi, unsigned cause)
{
    hfi1_expect_message(hfi, R_HOST_MSG_LINK_DOWN_MASK);
    g_assert_cmphex(hfi1_physical_state(hfi), ==, HFI1_PHYS_OFFLINE);
    g_assert_cmpint(hfi1_logical_state(hfi), ==, HFI1_PORT_DOWN);
    hfi1_command(hfi, HFI1_CMD_SET_PHYSICAL_STATE, HFI1_PHYS_OFFLINE);
    g_assert_cmphex((uint8_t)hfi1_read_field(hfi, HFI1_FIELD_DOWN_CAUSE), ==,
                    cause);
    hfi1_freeze(hfi);
    hfi1_unfreeze(hfi);
}
