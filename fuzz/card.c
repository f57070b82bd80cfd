/*
 * Fuzzes one card's registers, DMA structures, packets and faults.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "cards.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    take_steps(&(Input) { data, length }, cards[CARD]);
    finish_input(cards[CARD]);
    return 0;
}
