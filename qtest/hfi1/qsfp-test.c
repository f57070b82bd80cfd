/*
 * The HFI 100's QSFP cage, and its module by bit-banged I2C.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

/* SFF-8636 */
enum {
    FLAT_MEMORY = 1 << 2, TX_DISABLE = 86, PAGE_SELECT = 127,
    UPPER_PAGE = 128, TECHNOLOGY = 147, PART = 168, ATTENUATION = 189,
    CHECKSUM = 191, BIT_RATE = 222, AMPLITUDES = 225, AMPLITUDE = 238,
    CONTROL_PAGE = 3,
};

static void hold_in_reset(Hfi1 *hfi, bool held)
{
    hfi1_write(hfi, A_ASIC_QSFP_OUT,
               FIELD_DP64(R_QSFP_PINS_MASK, QSFP, RESET_N, !held));
}

static void test_copper(Hfi1 *hfi)
{
    static const char part[] = "IQSFP26C-30 ";
    uint8_t memory[CHECKSUM + 1];
    uint8_t sum = 0;

    qsfp_write_byte(hfi, PAGE_SELECT, 0);
    g_assert_true(qsfp_read_byte(hfi, QSFP_STATUS) & FLAT_MEMORY);
    qsfp_begin_read(hfi, UPPER_PAGE);
    qsfp_finish_read(hfi, memory + UPPER_PAGE, sizeof(memory) - UPPER_PAGE);
    for (unsigned offset = UPPER_PAGE; offset < CHECKSUM; offset++) {
        sum += memory[offset];
    }
    g_assert_cmphex(memory[CHECKSUM], ==, sum);
    g_assert_cmphex(memory[TECHNOLOGY], ==, 0xa0);
    g_assert_true(memory[ATTENUATION] >= 1 && memory[ATTENUATION] <= 36);
    g_assert_cmpmem(memory + PART, strlen(part), part, strlen(part));

    /* Flat memory has no pages, and identity cannot be written. */
    qsfp_write_byte(hfi, PAGE_SELECT, CONTROL_PAGE);
    qsfp_write_byte(hfi, TECHNOLOGY, 0);
    g_assert_cmphex(qsfp_read_byte(hfi, TECHNOLOGY), ==, 0xa0);
    g_assert_false(qsfp_answers(hfi, HFI1_QSFP_I2C_ADDRESS + 1));
}

static void test_optical(Hfi1 *hfi)
{
    g_assert_false(qsfp_read_byte(hfi, QSFP_STATUS) & FLAT_MEMORY);
    g_assert_cmphex(qsfp_read_byte(hfi, TECHNOLOGY), <, 0xa0);
    g_assert_cmphex(qsfp_read_byte(hfi, BIT_RATE), >=, 0x64);
    qsfp_write_byte(hfi, TX_DISABLE, 0x0f);
    qsfp_write_byte(hfi, PAGE_SELECT, CONTROL_PAGE);
    g_assert_cmphex(qsfp_read_byte(hfi, AMPLITUDES), ==, 0x0f);
    qsfp_write_byte(hfi, AMPLITUDE, 0x11);
    g_assert_cmphex(qsfp_read_byte(hfi, AMPLITUDE), ==, 0x11);
    qsfp_write_byte(hfi, PAGE_SELECT, 0);
    g_assert_cmphex(qsfp_read_byte(hfi, AMPLITUDE), ==, 0);
    g_assert_cmphex(qsfp_read_byte(hfi, TX_DISABLE), ==, 0x0f);

    hold_in_reset(hfi, true);
    hold_in_reset(hfi, false);
    g_assert_cmphex(qsfp_read_byte(hfi, TX_DISABLE), ==, 0);
}

static void test_pins(Hfi1 *hfi)
{
    assert_pin(hfi, PRESENT_N, false);
    assert_pin(hfi, INT_N, false);
    qsfp_read_byte(hfi, QSFP_STATUS);
    assert_pin(hfi, INT_N, true);
    assert_field(hfi1_read(hfi, A_ASIC_QSFP_IN + HFI1_QSFP_STRIDE), QSFP,
                 PRESENT_N, true);

    /* Inverted, the falling IntN of a module that restarts is an event. */
    hfi1_write(hfi, A_ASIC_QSFP_INVERT, R_QSFP_INT_N_MASK);
    hfi1_write(hfi, A_ASIC_QSFP_CLEAR, R_QSFP_PINS_MASK);
    hfi1_write(hfi, A_ASIC_QSFP_MASK, R_QSFP_INT_N_MASK);
    hfi1_enable_interrupt(hfi, HFI1_IS_QSFP);
    hold_in_reset(hfi, true);
    g_assert_false(qsfp_answers(hfi, HFI1_QSFP_I2C_ADDRESS));
    hfi1_expect_no_interrupt(hfi, HFI1_IS_QSFP);
    hold_in_reset(hfi, false);
    hfi1_expect_interrupt(hfi, HFI1_IS_QSFP);
    assert_csr(hfi, A_ASIC_QSFP_STATUS, R_QSFP_INT_N_MASK);

    hfi1_write(hfi, A_ASIC_QSFP_CLEAR, R_QSFP_INT_N_MASK);
    qsfp_read_byte(hfi, QSFP_STATUS);
    assert_csr(hfi, A_ASIC_QSFP_STATUS, 0);
    hfi1_write(hfi, A_ASIC_QSFP_FORCE, R_QSFP_INT_N_MASK);
    hfi1_expect_interrupt(hfi, HFI1_IS_QSFP);
}

static void test_no_cable(void)
{
    Machine *machine = machine_start("-device hfi1,id=hfi0,bus=rp0");
    Hfi1 hfi;

    hfi1_attach(&hfi, machine, 0);
    hfi1_probe(&hfi);
    assert_pin(&hfi, PRESENT_N, true);
    g_assert_false(qsfp_answers(&hfi, HFI1_QSFP_I2C_ADDRESS));
    machine_assert_property(machine, "hfi0", "cable-mode", "none");
    hfi1_link_poll(&hfi, 0);
    hfi1_expect_no_interrupt(&hfi, HFI1_IS_8051);
    machine_stop(machine);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/qsfp/copper", test_copper, STAGE_PROBED,
                  .end = STAGE_PROBED);
    hfi1_add_test("/qsfp/optical", test_optical, STAGE_PROBED,
                  .properties = "medium=optical", .end = STAGE_PROBED);
    hfi1_add_test("/qsfp/pins", test_pins, STAGE_PROBED, .end = STAGE_PROBED);
    g_test_add_func("/qsfp/no-cable", test_no_cable);
    return g_test_run();
}
