/*
 * A fuzzer's input, read as a list of steps and their arguments.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "input.h"

/* In place of GLib's: packets get no payload that an input could not repeat. */
gint32 g_test_rand_int(void)
{
    return 0x5aa5c33c;
}

void take_bytes(Input *input, void *bytes, size_t length)
{
    size_t taken = MIN(length, input->length);

    memset(bytes, 0, length);
    memcpy(bytes, input->data, taken);
    input->data += taken;
    input->length -= taken;
}

uint64_t take(Input *input, size_t bytes)
{
    uint64_t value = 0;

    take_bytes(input, &value, bytes);
    return value;
}

uint64_t take_number(Input *input)
{
    unsigned first = take(input, 1), low = first % 64;

    switch (first / 64) {
    case 0:
        return low;
    case 1:
        return BIT_ULL(low);
    case 2:
        return UINT64_MAX >> low;
    default:
        return take(input, low % sizeof(uint64_t) + 1);
    }
}

void take_edits(Input *input, void *bytes, size_t length)
{
    for (unsigned edits = take(input, 1) % 8; length && edits; edits--) {
        size_t offset = take(input, length > UINT8_MAX ? 2 : 1) % length;

        ((uint8_t *)bytes)[offset] ^= take(input, 1);
    }
}

void take_packet(Input *input, Packet *packet)
{
    unsigned options = take(input, 1);

    if (options & BIT(0)) {
        packet->payload_bytes = take(input, 2) * sizeof(uint32_t) %
                                (RING_MAX_PACKET - packet->header_bytes - 64);
    }
    if (options & BIT(1)) {
        packet->sc = take(input, 1) % 32;
    }
    if (options & BIT(2)) {
        packet->opcode = take(input, 1);
    }
    if (options & BIT(3)) {
        packet->next_header = take(input, 1) % 4;
    }
    if (options & BIT(4)) {
        packet->flags = take(input, 1);
    }
    if (options & BIT(5)) {
        packet->cut_to = take(input, 1);
    }
    packet_build(packet);
    take_edits(input, packet->bytes, MIN(packet->length, 96));
}

void take_peer_step(Input *input, Peer *peer)
{
    switch (take(input, 1) % 8) {
    case 0:
        peer_offline(peer, take_number(input));
        break;
    case 1:
        peer_poll(peer);
        break;
    case 2:
        cable_send_idle(&peer->cable, take_number(input));
        break;
    case 3:
        cable_leave(&peer->cable);
        break;
    case 4:
        peer_disconnect(peer);
        peer_connect(peer);
        break;
    default:
        peer_discard(peer);
    }
    peer_flush(peer);
}

void take_i2c_transfer(Input *input, SetLines *set_lines, void *driver)
{
    set_lines(driver, true, true);
    set_lines(driver, true, false);
    for (unsigned bytes = take(input, 1) % 8; bytes; bytes--) {
        unsigned bits = take(input, 1) << 1 | 1;

        for (int bit = BITS_PER_BYTE; bit >= 0; bit--) {
            set_lines(driver, false, bits & BIT(bit));
            set_lines(driver, true, bits & BIT(bit));
            set_lines(driver, false, bits & BIT(bit));
        }
    }
}
