/*
 * The QLE7140's registers, interrupts, EEPROM, counters and resets.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "qle7140/driver.h"

enum { EEPROM_LENGTH = 2, EEPROM_GUID, EEPROM_READ = 1, EEPROM_SPARE = 100 };

static void test_registers(Qle *qle)
{
    static const struct { uint64_t csr, reset, writable; } rows[] = {
        { A_SCRATCH, 0, UINT64_MAX },
        { A_RCV_CTRL, 0, 0xc01f001f },
        { A_RCV_BTH_QP, 0, 0xc0ffffff },
        { A_SEND_PIO_AVAIL_ADDR, 0, 0xfffffffffc },
        { A_EXT_CTRL, 0, 0xffffffff0000000f },
        { A_REVISION, 0x202020402 },
        { A_PORT_CNT, 5 },
        { A_RCV_EGR_CNT, 2048 },
        { A_SEND_PIO_SIZE, 0x108000000880 },
    };

    g_assert_cmphex(config_read(&qle->slot.card, PCI_VENDOR_ID, 4), ==,
                    0x00101fc1);
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        assert_csr(qle, rows[i].csr, rows[i].reset);
        qle_write(qle, rows[i].csr, UINT64_MAX);
        assert_csr(qle, rows[i].csr, rows[i].reset | rows[i].writable);
        if (!rows[i].writable) {
            machine_expect_log(qle->machine, "hfi0: *read-only register");
        }
    }
}

static void test_interrupts(Qle *qle)
{
    qle_write(qle, A_INT_MASK, 0);
    qle_inject(qle, "error-bit register=GPIO_STATUS bit=OVERRUN");
    qle_write(qle, A_GPIO_MASK, R_GPIO_OVERRUN_MASK);
    qle_expect_no_interrupt(qle);
    qle_write(qle, A_INT_MASK, UINT64_MAX);

    /* It comes again for as long as its cause lasts. */
    qle_expect_interrupt(qle, R_INT_GPIO_MASK);
    qle_write(qle, A_GPIO_CLEAR, R_GPIO_OVERRUN_MASK);
    qle_expect_interrupt(qle, R_INT_GPIO_MASK);
    qle_expect_no_interrupt(qle);

    qle_inject(qle, "lost-interrupt; error-bit register=ERR_STATUS bit=49");
    qle_expect_no_interrupt(qle);
    qle_write(qle, A_INT_CLEAR, 0);
    qle_expect_errors(qle, R_ERR_INVALID_ADDR_MASK);

    qle_inject(qle, "spurious-interrupt");
    qle_expect_interrupt(qle, 0);
}

static void test_freeze_behind_a_lost_mask(Qle *qle)
{
    const Packet *packet = PACKET();

    qle_inject(qle, "error-mask; freeze");
    qle_send(qle, 1, packet);
    peer_send(qle->peer, packet);
    qle_expect_no_interrupt(qle);
    peer_expect_nothing(qle->peer);
    assert_csr(qle, A_RX_DATA_PKT_CNT, 0);

    qle_write(qle, A_ERR_MASK, UINT64_MAX);
    assert_csr(qle, A_HW_ERR_STATUS, R_HW_ERR_PIO_PBC_PARITY_MASK);
    qle_write(qle, A_HW_ERR_CLEAR, UINT64_MAX);
    qle_expect_errors(qle, R_ERR_HARDWARE_MASK);
    qle_modify(qle, A_CONTROL, R_CONTROL_FREEZE_MASK, 0);
    peer_expect(qle->peer, packet);
    qle_expect(qle, 0, packet);
}

/* Returns the level of SDA. */
static bool set_lines(Qle *qle, bool scl, bool sda)
{
    qle_write(qle, A_EXT_CTRL,
              (uint64_t)((scl ? 0 : R_GPIO_SCL_MASK) |
                         (sda ? 0 : R_GPIO_SDA_MASK)) <<
              R_EXT_CTRL_GPIO_OE_SHIFT);
    return FIELD_EX64(qle_read(qle, A_EXT_STATUS), EXT_STATUS, GPIO_IN) &
           R_GPIO_SDA_MASK;
}

/* Clocks a byte and its acknowledgement, and returns what was on the wire. */
static unsigned exchange(Qle *qle, uint8_t byte, bool acknowledge)
{
    unsigned out = byte << 1 | !acknowledge, in = 0;

    for (int bit = BITS_PER_BYTE; bit >= 0; bit--) {
        set_lines(qle, false, out >> bit & 1);
        in = in << 1 | set_lines(qle, true, out >> bit & 1);
        set_lines(qle, false, out >> bit & 1);
    }
    return in;
}

static void start_at(Qle *qle, unsigned offset, bool read)
{
    set_lines(qle, false, true);
    set_lines(qle, true, true);
    set_lines(qle, true, false);
    g_assert_false(exchange(qle, offset << 1 | read, false) & 1);
}

static void test_eeprom(Qle *qle)
{
    uint8_t bytes[QLE_EEPROM_BYTES], sum = 0;

    start_at(qle, EEPROM_SPARE, !EEPROM_READ);
    g_assert_false(exchange(qle, 'x', false) & 1);
    start_at(qle, 0, EEPROM_READ);
    for (size_t i = 0; i < sizeof(bytes); i++) {
        bytes[i] = exchange(qle, UINT8_MAX, i + 1 < sizeof(bytes)) >> 1;
    }
    for (size_t i = 0; i < bytes[EEPROM_LENGTH]; i++) {
        sum += bytes[i];
    }
    g_assert_cmphex(sum, ==, UINT8_MAX);
    g_assert_cmphex(ldq_be_p(bytes + EEPROM_GUID), ==, TEST_GUID);
    g_assert_cmpint(bytes[EEPROM_SPARE], ==, 'x');
}

static void test_counters(Qle *qle)
{
    uint64_t dwords = (2 * packet_wire_bytes(PACKET(.payload_bytes = 0)) + 32 +
                       TEST_MTU) / sizeof(uint32_t);

    qle_inject(qle, "counter name=TxPkt set=0xffffffff; "
               "counter name=IB_STATUS_CHANGE_CNT set=0xffffffff");
    qle_check_traffic(qle);
    qle_link_command(qle, QLE_CMD_ARM, 0);
    assert_csr(qle, A_TX_DATA_PKT_CNT, BIT_ULL(32) + 1);
    assert_csr(qle, A_IB_STATUS_CHANGE_CNT, 0);
    assert_csr(qle, A_RX_DATA_PKT_CNT, 2);
    assert_csr(qle, A_TX_DWORD_CNT, dwords);
    assert_csr(qle, A_RX_DWORD_CNT, dwords);

    qle_write(qle, A_RX_DATA_PKT_CNT, 7);
    machine_expect_log(qle->machine, "*RX_DATA_PKT_CNT*read-only");
    assert_csr(qle, A_RX_DATA_PKT_CNT, 2);
    qle_write(qle, A_HW_DIAG_CTRL, R_HW_DIAG_CTRL_COUNTER_WR_ENABLE_MASK);
    qle_write(qle, A_RX_DATA_PKT_CNT, 7);
    assert_csr(qle, A_RX_DATA_PKT_CNT, 7);

    qle_expect_link(qle, QLE_LINK_UP, QLE_ARMED);
    qle_link_command(qle, QLE_CMD_ACTIVATE, 0);
}

static void test_reset(Qle *qle)
{
    qle_check_traffic(qle);
    qle_write(qle, A_CONTROL, R_CONTROL_RESET_MASK);
    assert_csr(qle, A_ERR_STATUS, R_ERR_RESET_NEGATED_MASK);
    assert_csr(qle, A_TX_DATA_PKT_CNT, 0);
    WAIT_FOR(!link_is_up(&qle->peer->cable.link));
}

static void test_unplug(Qle *qle)
{
    qle_fill(qle, FIRST_LARGE, PACKET(), 0, 2);
    slot_unplug(&qle->slot, "hfi0");
    WAIT_FOR(qle->peer->socket < 0);
    qtest_clock_step(qle->machine->qts, 10 * NANOSECONDS_PER_SECOND);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    qle_add_test("/chip/registers", test_registers, STAGE_POWERED,
                 .end = STAGE_POWERED);
    qle_add_test("/chip/interrupts", test_interrupts, STAGE_PROBED,
                 .end = STAGE_PROBED);
    qle_add_test("/chip/freeze", test_freeze_behind_a_lost_mask);
    qle_add_test("/chip/eeprom", test_eeprom, STAGE_POWERED,
                 .end = STAGE_POWERED);
    qle_add_test("/chip/counters", test_counters);
    qle_add_test("/chip/reset", test_reset, .end = STAGE_POWERED);
    qle_add_test("/chip/unplug", test_unplug, .end = STAGE_UNPLUGGED);
    return g_test_run();
}
