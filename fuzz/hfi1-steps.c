/*
 * What the HFI 100's driver does, done nearly right.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"
#include "cards.h"

static uint64_t take_packet_and_pbc(Input *input, Packet *packet)
{
    *packet = take(input, 1) % 2 ? *PACKET_KDETH(0, 0) : *PACKET();
    take_packet(input, packet);
    return hfi1_pbc(packet) ^ take_number(input);
}

static void send_by_pio(Input *input, Hfi1 *hfi)
{
    Packet packet;
    uint64_t pbc = take_packet_and_pbc(input, &packet);

    packet.length = MIN(packet.length, 4 * KiB);
    for (unsigned count = 1 + take(input, 1) % 16; count; count--) {
        pio_send_with_pbc(&hfi->pio, pbc, &packet);
    }
}

static void write_block(Input *input, Hfi1 *hfi)
{
    Packet packet;
    uint64_t pbc = take_packet_and_pbc(input, &packet);

    pio_write_block(&hfi->pio, hfi->pio.filled, pbc, &packet, take(input, 1));
}

static void restart_context(Input *input, Hfi1 *hfi)
{
    hfi->pio.base = take_number(input);
    hfi->pio.depth = 1 + take(input, 2) % (2 * HFI1_PIO_MAX_DEPTH);
    hfi->pio.threshold = take(input, 1);
    pio_start(hfi, &hfi->pio);
}

static void send_by_sdma(Input *input, Hfi1 *hfi)
{
    SdmaRing *ring = &hfi->sdma[0];
    Packet packet;
    uint64_t pbc = take_packet_and_pbc(input, &packet);
    uint64_t address = sdma_stage(ring, pbc, &packet), flags = SDMA_FIRST;
    size_t left = HFI1_PBC_BYTES + packet.length;

    for (unsigned parts = take(input, 1) % 8; parts; parts--) {
        size_t bytes = take_number(input) % (left + 1);

        flags ^= take_number(input);
        sdma_queue(ring, address, bytes, flags, take_number(input));
        address += bytes;
        left -= bytes;
        flags = 0;
    }
    sdma_queue(ring, address, left, flags | SDMA_LAST, take_number(input));
    sdma_write_tail(ring);
}

static void command_firmware(Input *input, Hfi1 *hfi)
{
    unsigned type = take(input, 1);

    hfi1_try_command(hfi, type, take_number(input));
}

static void write_array(Input *input, Hfi1 *hfi)
{
    uint64_t entry = HFI1_RCV_ARRAY + take(input, 1) * sizeof(uint64_t);

    hfi1_write(hfi, entry, take_number(input) | R_RCV_ARRAY_WRITE_ENABLE_MASK);
}

static void free_entries(Input *input, Hfi1 *hfi)
{
    hfi->verbs.taken += take(input, 1);
    hfi->verbs.eager_head = take(input, 1) % QUEUE_BUFFERS;
    queue_release(&hfi->verbs);
}

static void set_i2c(void *hfi, bool clock, bool data)
{
    hfi1_write(hfi, A_ASIC_QSFP_OUT, R_QSFP_PINS_MASK &
               ~(R_QSFP_SCL_MASK | R_QSFP_SDA_MASK));
    hfi1_write(hfi, A_ASIC_QSFP_OE, !clock * R_QSFP_SCL_MASK |
                                    !data * R_QSFP_SDA_MASK);
}

static void talk_to_module(Input *input, Hfi1 *hfi)
{
    take_i2c_transfer(input, set_i2c, hfi);
}

void take_hfi1_step(Input *input, Card *card)
{
    static void (*const steps[])(Input *, Hfi1 *) = {
        send_by_pio, write_block, restart_context, send_by_sdma, send_by_sdma,
        command_firmware, write_array, free_entries, talk_to_module,
    };

    TAKE_ONE_OF(input, steps)(input, card->driver);
}
