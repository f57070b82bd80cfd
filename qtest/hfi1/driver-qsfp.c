/*
 * The tests' HFI 100 driver: bit-banged I2C to the cable's module.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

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

bool qsfp_answers(Hfi1 *hfi, unsigned address)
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

void qsfp_write_byte(Hfi1 *hfi, uint8_t offset, uint8_t value)
{
    seek(hfi, offset);
    g_assert_true(send_byte(hfi, value));
    stop(hfi);
}

void qsfp_begin_read(Hfi1 *hfi, uint8_t offset)
{
    seek(hfi, offset);
    g_assert_true(start(hfi, HFI1_QSFP_I2C_ADDRESS, I2C_READ));
}

void qsfp_finish_read(Hfi1 *hfi, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bytes[i] = clock_byte(hfi, UINT8_MAX);
        clock_bit(hfi, i == count - 1);
    }
    stop(hfi);
}

uint8_t qsfp_read_byte(Hfi1 *hfi, uint8_t offset)
{
    uint8_t byte;

    qsfp_begin_read(hfi, offset);
    qsfp_finish_read(hfi, &byte, 1);
    return byte;
}
