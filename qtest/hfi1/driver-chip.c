/*
 * The tests' HFI 100 driver: registers, interrupts, probe and freeze.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { SERVICE_CHANNELS = 32, VL_BITS = 4, PIO_DEPTH = 102 };

#define EVERY_BYTE 0x0101010101010101ull

uint64_t hfi1_read(Hfi1 *hfi, uint64_t csr)
{
    return qtest_readq(hfi->machine->qts, hfi->slot.bar + csr);
}

void hfi1_write(Hfi1 *hfi, uint64_t csr, uint64_t value)
{
    qtest_writeq(hfi->machine->qts, hfi->slot.bar + csr, value);
}

void hfi1_modify(Hfi1 *hfi, uint64_t csr, uint64_t clear, uint64_t set)
{
    hfi1_write(hfi, csr, (hfi1_read(hfi, csr) & ~clear) | set);
}

void hfi1_write_table(Hfi1 *hfi, uint64_t table, unsigned bits, unsigned index,
                      uint64_t value)
{
    unsigned shift = index * bits % 64;

    hfi1_modify(hfi, table + index * bits / 64 * sizeof(uint64_t),
                MAKE_64BIT_MASK(shift, bits), value << shift);
}

static void clear_interrupt(Hfi1 *hfi, unsigned source)
{
    hfi1_write(hfi, ARRAY_CSR(CCE_INT_CLEAR, source / 64),
               BIT_ULL(source % 64));
}

void hfi1_enable_interrupt(Hfi1 *hfi, unsigned source)
{
    if (!hfi->vectors[source]) {
        g_assert_cmpuint(hfi->vectors_used + 1, <, HFI1_MSIX_VECTORS);
        hfi->vectors[source] = ++hfi->vectors_used;
    }
    clear_interrupt(hfi, source);
    slot_capture_vector(&hfi->slot, hfi->vectors[source]);
    hfi1_write_table(hfi, A_CCE_INT_MAP, BITS_PER_BYTE, source,
                     hfi->vectors[source]);
    hfi1_write_table(hfi, A_CCE_INT_MASK, 1, source, true);
}

void hfi1_force_interrupt(Hfi1 *hfi, unsigned source)
{
    hfi1_write(hfi, ARRAY_CSR(CCE_INT_FORCE, source / 64),
               BIT_ULL(source % 64));
}

void hfi1_expect_interrupt(Hfi1 *hfi, unsigned source)
{
    WAIT_FOR(slot_take_message(&hfi->slot, hfi->vectors[source]));
    g_assert_true(hfi1_read(hfi, ARRAY_CSR(CCE_INT_STATUS, source / 64)) &
                  BIT_ULL(source % 64));
    clear_interrupt(hfi, source);
}

void hfi1_expect_no_interrupt(Hfi1 *hfi, unsigned source)
{
    g_assert_cmpuint(hfi->vectors[source], !=, 0);
    settle();
    g_assert_false(slot_take_message(&hfi->slot, hfi->vectors[source]));
}

void hfi1_load_firmware(Hfi1 *hfi)
{
    hfi1_write(hfi, A_DC_DC8051_CFG_RST, R_DC8051_RST_ALL_MASK);
    hfi1_write(hfi, A_DC_DC8051_CFG_RST, R_DC8051_RST_CORE_MASK);
    hfi1_write(hfi, A_MISC_CFG_FW_CTRL, R_MISC_CFG_FW_CTRL_FW_8051_LOADED_MASK);
    hfi1_write(hfi, A_MISC_CFG_RSA_CMD, HFI1_RSA_INIT);
    hfi1_write(hfi, A_MISC_CFG_RSA_CMD, HFI1_RSA_START);
    hfi1_write(hfi, A_DC_DC8051_CFG_RST, 0);
    assert_field(hfi1_read(hfi, A_DC_DC8051_STS_CUR_STATE), CUR_STATE, FIRMWARE,
                 HFI1_FIRMWARE_READY);
}

static void reset_chip(Hfi1 *hfi)
{
    hfi1_write(hfi, A_CCE_DC_CTRL, R_CCE_DC_CTRL_RESET_MASK);
    slot_function_reset(&hfi->slot);
    hfi1_write(hfi, A_CCE_DC_CTRL, 0);
    hfi1_write(hfi, A_ASIC_QSFP_OUT, R_QSFP_PINS_MASK);
    slot_enable_msix(&hfi->slot);
}

static void map_service_channels(Hfi1 *hfi)
{
    for (unsigned sc = 0; sc < SERVICE_CHANNELS; sc++) {
        unsigned vl = sc == PACKET_MANAGEMENT_SC ? HFI1_VL15 : sc_lane(sc);

        hfi1_write_table(hfi, A_SEND_SC2VLT, BITS_PER_BYTE, sc, vl);
        hfi1_write_table(hfi, A_DCC_CFG_SC_VL_TABLE, VL_BITS, sc, vl);
    }
}

static void start_sending(Hfi1 *hfi)
{
    hfi1_write(hfi, A_SEND_BTH_QP, KDETH_QP);
    hfi1_write(hfi, A_SEND_CTRL, R_SEND_CTRL_ENABLE_MASK |
                                 R_SEND_CTRL_VL_ARBITER_ENABLE_MASK);
    hfi->pio = (SendContext) {
        HFI1_SEND_CONTEXTS - 1, .depth = PIO_DEPTH, .threshold = 1,
    };
    pio_start(hfi, &hfi->pio);
    for (unsigned engine = 0; engine < HFI1_SDMA_ENGINES; engine++) {
        hfi->sdma[engine] = (SdmaRing) { engine };
        sdma_start(hfi, &hfi->sdma[engine]);
    }
}

static void start_receiving(Hfi1 *hfi)
{
    hfi->control = (ReceiveQueue) {
        HFI1_CONTROL_CONTEXT, QUEUE_NO_DROP | R_RCV_CTXT_CTRL_TAIL_UPD_MASK,
    };
    hfi->verbs = (ReceiveQueue) { HFI1_CONTROL_CONTEXT + 1, QUEUE_NO_DROP };
    queue_start(hfi, &hfi->control);
    queue_start(hfi, &hfi->verbs);
    for (unsigned i = 0; i < HFI1_MAP_ENTRIES / sizeof(uint64_t); i++) {
        hfi1_write(hfi, ARRAY_CSR(RCV_QP_MAP_TABLE, i),
                   hfi->verbs.index * EVERY_BYTE);
    }
    hfi1_write_table(hfi, A_RCV_PARTITION_KEY, PKEY_BITS, 0, TEST_PKEY);
    hfi1_write(hfi, A_RCV_BTH_QP, KDETH_QP);
    hfi1_write(hfi, A_RCV_BYPASS,
               IN_FIELD(RCV_BYPASS, HDR_DWS,
                        PACKET_16B_HEADER_BYTES / sizeof(uint32_t)));
    hfi1_write(hfi, A_RCV_CTRL, R_RCV_CTRL_QP_MAP_ENABLE_MASK |
                                R_RCV_CTRL_PARTITION_KEY_ENABLE_MASK |
                                R_RCV_CTRL_BYPASS_ENABLE_MASK |
                                R_RCV_CTRL_EXTENDED_PSN_ENABLE_MASK);
}

void hfi1_probe(Hfi1 *hfi)
{
    reset_chip(hfi);
    hfi1_load_firmware(hfi);
    hfi1_write(hfi, A_DC_DC8051_ERR_EN, UINT64_MAX);
    hfi1_enable_interrupt(hfi, HFI1_IS_8051);
    map_service_channels(hfi);
    start_receiving(hfi);
    start_sending(hfi);
}

void hfi1_freeze(Hfi1 *hfi)
{
    hfi1_write(hfi, A_CCE_CTRL, R_CCE_CTRL_FREEZE_MASK);
    assert_csr(hfi, A_CCE_STATUS, R_CCE_STATUS_FROZE_MASK);
}

void hfi1_unfreeze(Hfi1 *hfi)
{
    for (unsigned engine = 0; engine < HFI1_SDMA_ENGINES; engine++) {
        hfi1_write(hfi, UNIT_CSR(SEND_DMA_CTRL, engine), 0);
    }
    hfi1_modify(hfi, A_RCV_CTRL, R_RCV_CTRL_PORT_ENABLE_MASK, 0);
    hfi1_write(hfi, A_CCE_CTRL, R_CCE_CTRL_UNFREEZE_MASK);
    assert_csr(hfi, A_CCE_STATUS, 0);

    pio_start(hfi, &hfi->pio);
    for (unsigned engine = 0; engine < HFI1_SDMA_ENGINES; engine++) {
        sdma_enable(&hfi->sdma[engine]);
    }
    queue_restart(&hfi->control);
    queue_restart(&hfi->verbs);
    hfi1_modify(hfi, A_RCV_CTRL, 0, R_RCV_CTRL_PORT_ENABLE_MASK);
}
