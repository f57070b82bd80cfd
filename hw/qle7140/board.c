/*
 * InfiniPath QLE7140: the board's pins, for its LEDs and its EEPROM.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"

/* A pin that the chip does not drive is pulled up. */
static uint16_t driven_levels(const QleBoard *board)
{
    return board->gpio_out | ~FIELD_EX64(board->ext_ctrl, EXT_CTRL, GPIO_OE);
}

void qle_board_update(QleState *s)
{
    uint16_t levels = driven_levels(&s->board);

    qle_eeprom_set_lines(&s->board.eeprom, levels & R_GPIO_SCL_MASK,
                         levels & R_GPIO_SDA_MASK);
}

static void pins_write(const CsrAccess *access)
{
    qle_board_update(access->device);
}

static uint64_t ext_status_read(const CsrAccess *access)
{
    const QleBoard *board = &((QleState *)access->device)->board;
    uint16_t levels = driven_levels(board) &
                      ~(board->eeprom.pulls_sda ? R_GPIO_SDA_MASK : 0);

    return FIELD_DP64(*access->storage, EXT_STATUS, GPIO_IN,
                      levels ^ FIELD_EX64(board->ext_ctrl, EXT_CTRL,
                                          GPIO_INVERT));
}

static const CsrInfo board_rows[] = {
    CSR(EXT_STATUS, .reset = R_EXT_STATUS_MEMBIST_END_MASK,
        .read = ext_status_read),
    CSR(EXT_CTRL, QLE_FIELD(board.ext_ctrl),
        .rw = R_EXT_CTRL_LEDS_MASK | R_EXT_CTRL_GPIO_INVERT_MASK |
              R_EXT_CTRL_GPIO_OE_MASK,
        .write = pins_write),
    CSR(GPIO_OUT, QLE_FIELD(board.gpio_out), .rw = UINT16_MAX,
        .write = pins_write),
    {}
};

const CsrBlock qle_board_csrs = { board_rows };
