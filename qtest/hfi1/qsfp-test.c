/*
 * The HFI 100's QSFP cage, and its module by bit-banged I2C.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

/* SFF-8636 */
enum {
    STATUS = 2, FLAT_MEMORY = 1 << 2, TX_DISABLE = 86, PAGE_SELECT = 127,
    UPPER_PAGE = 128, TECHNOLOGY = 147, PART = 168, ATTENUATION = 189,
    CHECKSUM = 191, BIT_RATE = 222, AMPLITUDES = 225, AMPLITUDE = 238,
    CONTROL_PAGE = 3,
};

enum { I2C_WRITE, I2C_READ };

/* Enabling an output pulls its line low. */
static void set_lines(Hfi1 *hfi, bool scl, bool sda)
{
    hfi1_write(hfi, A_ASIC_QSFP_OE,
               IN_FIELD(QSFP, SCL, !scl) | IN_FIELD(QSFP, SDA, !sda));
}

static bool clock_bit(Hfi1 *hfi, bool bit)
{
    uint64_t pins;

    set_lines(hfi, false, bit);
    set_lines(hfi, true, bit);
    pins = hfi1_read(hfi, A_ASIC_QSFP_IN);
    assert_field(pins, QSFP, SCL, true);
    set_lines(hfi, false, bit);
    return pins & R_QSFP_SDA_MASK;
}

static uint8_t clock_byte(Hfi1 *hfi, uint8_t out)
{
    uint8_t in = 0;

    for (int bit = BITS_PER_BYTE - 1; bit >= 0; bit--) {
        in |= clock_bit(hfi, out & BIT(bit)) << bit;
    }
    return in;
}

/* Returns whether the byte was acknowledged. */
static bool send_byte(Hfi1 *hfi, uint8_t byte)
{
    clock_byte(hfi, byte);
    return !clock_bit(hfi, true);
}

static bool start(Hfi1 *hfi, unsigned address, unsigned direction)
{
    set_lines(hfi, true, true);
    set_lines(hfi, true, false);
    set_lines(hfi, false, false);
    return send_byte(hfi, address << 1 | direction);
}

static void stop(Hfi1 *hfi)
{
    set_lines(hfi, false, false);
    set_lines(hfi, true, false);
    set_lines(hfi, true, true);
}

static bool answers(Hfi1 *hfi, unsigned address)
{
    bool acknowledged = start(hfi, address, I2C_WRITE);

    stop(hfi);
    return acknowledged;
}

static void seek(Hfi1 *hfi, uint8_t offset)
{
    g_assert_true(start(hfi, HFI1_QSFP_I2C_ADDRESS, I2C_WRITE));
    g_assert_true(send_byte(hfi, offset));
}

static void write_byte(Hfi1 *hfi, uint8_t offset, uint8_t value)
{
    seek(hfi, offset);
    g_assert_true(send_byte(hfi, value));
    stop(hfi);
}

static void read_bytes(Hfi1 *hfi, uint8_t offset, uint8_t *bytes, size_t count)
{
    seek(hfi, offset);
    g_assert_true(start(hfi, HFI1_QSFP_I2C_ADDRESS, I2C_READ));
    for (size_t i = 0; i < count; i++) {
        bytes[i] = clock_byte(hfi, UINT8_MAX);
        clock_bit(hfi, i == count - 1);
    }
    stop(hfi);
}

static uint8_t read_byte(Hfi1 *hfi, uint8_t offset)
{
    uint8_t byte;

    read_bytes(hfi, offset, &byte, 1);
    return byte;
}

static void hold_in_reset(Hfi1 *hfi, bool held)
{
    hfi1_write(hfi, A_ASIC_QSFP_OUT,
               FIELD_DP64(R_QSFP_PINS_MASK, QSFP, RESET_N, !held));
}

#define assert_pin(hfi, pin, level) \
    assert_field(hfi1_read(hfi, A_ASIC_QSFP_IN), QSFP, pin, level)

static void test_copper(Hfi1 *hfi)
{
    static const char part[] = "IQSFP26C-30 ";
    uint8_t memory[CHECKSUM + 1];
    uint8_t sum = 0;

    write_byte(hfi, PAGE_SELECT, 0);
    g_assert_true(read_byte(hfi, STATUS) & FLAT_MEMORY);
    read_bytes(hfi, UPPER_PAGE, memory + UPPER_PAGE,
               sizeof(memory) - UPPER_PAGE);
    for (unsigned offset = UPPER_PAGE; offset < CHECKSUM; offset++) {
        sum += memory[offset];
    }
    g_assert_cmphex(memory[CHECKSUM], ==, sum);
    g_assert_cmphex(memory[TECHNOLOGY], ==, 0xa0);
    g_assert_true(memory[ATTENUATION] >= 1 && memory[ATTENUATION] <= 36);
    g_assert_cmpmem(memory + PART, strlen(part), part, strlen(part));

    /* Flat memory has no pages, and identity cannot be written. */
    write_byte(hfi, PAGE_SELECT, CONTROL_PAGE);
    write_byte(hfi, TECHNOLOGY, 0);
    g_assert_cmphex(read_byte(hfi, TECHNOLOGY), ==, 0xa0);
    g_assert_false(answers(hfi, HFI1_QSFP_I2C_ADDRESS + 1));
}

static void test_optical(Hfi1 *hfi)
{
    g_assert_false(read_byte(hfi, STATUS) & FLAT_MEMORY);
    g_assert_cmphex(read_byte(hfi, TECHNOLOGY), <, 0xa0);
    g_assert_cmphex(read_byte(hfi, BIT_RATE), >=, 0x64);
    write_byte(hfi, TX_DISABLE, 0x0f);
    write_byte(hfi, PAGE_SELECT, CONTROL_PAGE);
    g_assert_cmphex(read_byte(hfi, AMPLITUDES), ==, 0x0f);
    write_byte(hfi, AMPLITUDE, 0x11);
    g_assert_cmphex(read_byte(hfi, AMPLITUDE), ==, 0x11);
    write_byte(hfi, PAGE_SELECT, 0);
    g_assert_cmphex(read_byte(hfi, AMPLITUDE), ==, 0);
    g_assert_cmphex(read_byte(hfi, TX_DISABLE), ==, 0x0f);

    hold_in_reset(hfi, true);
    hold_in_reset(hfi, false);
    g_assert_cmphex(read_byte(hfi, TX_DISABLE), ==, 0);
}

static void test_pins(Hfi1 *hfi)
{
    assert_pin(hfi, PRESENT_N, false);
    assert_pin(hfi, INT_N, false);
    read_byte(hfi, STATUS);
    assert_pin(hfi, INT_N, true);
    assert_field(hfi1_read(hfi, A_ASIC_QSFP_IN + HFI1_QSFP_STRIDE), QSFP,
                 PRESENT_N, true);

    /* Inverted, the falling IntN of a module that restarts is an event. */
    hfi1_write(hfi, A_ASIC_QSFP_INVERT, R_QSFP_INT_N_MASK);
    hfi1_write(hfi, A_ASIC_QSFP_CLEAR, R_QSFP_PINS_MASK);
    hfi1_write(hfi, A_ASIC_QSFP_MASK, R_QSFP_INT_N_MASK);
    hfi1_enable_interrupt(hfi, HFI1_IS_QSFP);
    hold_in_reset(hfi, true);
    g_assert_false(answers(hfi, HFI1_QSFP_I2C_ADDRESS));
    hfi1_expect_no_interrupt(hfi, HFI1_IS_QSFP);
    hold_in_reset(hfi, false);
    hfi1_expect_interrupt(hfi, HFI1_IS_QSFP);
    assert_csr(hfi, A_ASIC_QSFP_STATUS, R_QSFP_INT_N_MASK);

    hfi1_write(hfi, A_ASIC_QSFP_CLEAR, R_QSFP_INT_N_MASK);
    read_byte(hfi, STATUS);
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
    g_assert_false(answers(&hfi, HFI1_QSFP_I2C_ADDRESS));
    machine_assert_property(machine, "hfi0", "cable-mode", "none");
    hfi1_link_poll(&hfi, 0);
    hfi1_expect_no_interrupt(&hfi, HFI1_IS_8051);
    machine_stop(machine);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/qsfp/copper", test_copper, STAGE_PROBED);
    hfi1_add_test("/qsfp/optical", test_optical, STAGE_PROBED,
                  .properties = "medium=optical");
    hfi1_add_test("/qsfp/pins", test_pins, STAGE_PROBED);
    g_test_add_func("/qsfp/no-cable", test_no_cable);
    return g_test_run();
}
