/*
 * What the QLE7140's driver does, done nearly right.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140/driver.h"
#include "cards.h"

static void fill_part(Input *input, Qle *qle)
{
    unsigned buffer = take(input, 1) % QLE_BUFFERS;
    Packet packet = *PACKET();
    size_t dwords, from;

    take_packet(input, &packet);
    dwords = qle_buffer_dwords(&packet);
    from = take_number(input) % dwords;
    qle_fill(qle, buffer, &packet, from,
             dwords - take_number(input) % (dwords - from));
}

static void write_pbc(Input *input, Qle *qle)
{
    uint64_t address = qle_buffer_address(qle, take(input, 1) % QLE_BUFFERS);

    qtest_writeq(NULL, address, take_number(input));
}

static void write_tid(Input *input, Qle *qle)
{
    uint64_t slot = (take(input, 1) % 2 ? QLE_EAGER_TIDS : QLE_EXPECTED_TIDS) +
                    take(input, 2) * QLE_TID_SLOT_BYTES;

    qle_write(qle, slot, take_number(input));
}

static void command_link(Input *input, Qle *qle)
{
    unsigned commands = take(input, 1);

    qle_link_command(qle, commands % 4, commands / 4 % 4);
}

static void set_i2c(void *qle, bool clock, bool data)
{
    qle_write(qle, A_EXT_CTRL, (uint64_t)(!clock * R_GPIO_SCL_MASK |
                                          !data * R_GPIO_SDA_MASK) <<
                               R_EXT_CTRL_GPIO_OE_SHIFT);
}

static void talk_to_eeprom(Input *input, Qle *qle)
{
    take_i2c_transfer(input, set_i2c, qle);
}

void take_qle7140_step(Input *input, Card *card)
{
    static void (*const steps[])(Input *, Qle *) = {
        fill_part, fill_part, write_pbc, write_tid, command_link,
        talk_to_eeprom,
    };

    TAKE_ONE_OF(input, steps)(input, card->driver);
}
