/*
 * Random tests of the packet parser.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "fabric/crc.h"
#include "qemu/bitops.h"
#include "common/packet.h"

enum { ROUNDS = 2000 };

static uint32_t random_bits(unsigned bits)
{
    return extract32(g_test_rand_int(), 0, bits);
}

static void check_parse(const Packet *packet, PacketHeader *header,
                        unsigned lid_bits, uint32_t first_multicast)
{
    RingPacket on_ring = packet_on_ring(packet);

    packet_parse(header, &on_ring);
    g_assert_cmphex(header->dlid, ==, packet->dlid);
    g_assert_cmphex(header->slid, ==, packet->slid);
    g_assert_cmphex(header->pkey, ==, packet->pkey);
    g_assert_cmpuint(header->sc, ==, packet->sc);
    g_assert_cmpint(header->fecn, ==, packet->fecn);
    g_assert_cmpint(header->becn, ==, packet->becn);
    g_assert_cmpuint(header->wire_length, ==, packet_wire_bytes(packet));
    g_assert_cmpuint(header->stated_length, ==, header->wire_length);
    g_assert_cmpint(header->is_multicast, ==, packet->dlid >= first_multicast &&
                    packet->dlid != MAKE_64BIT_MASK(0, lid_bits));
    g_assert_false(header->is_short);
}

/* The first LID is the permissive one. */
#define RANDOM_PACKET(round, lid_bits, ...) PACKET( \
    .dlid = (round) ? random_bits(lid_bits) : MAKE_64BIT_MASK(0, lid_bits), \
    .slid = random_bits(lid_bits), .pkey = random_bits(16), \
    .sc = random_bits(5), .fecn = random_bits(1), .becn = random_bits(1), \
    .payload_bytes = (1 + random_bits(8)) * PACKET_FLIT_BYTES, __VA_ARGS__)

static void test_9b(void)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        const Packet *packet = RANDOM_PACKET(
            round, 16, .next_header = random_bits(2), .opcode = random_bits(8),
            .qpn = random_bits(24), .psn = random_bits(31));
        PacketHeader header;

        check_parse(packet, &header, 16, 0xc000);
        g_assert_cmpint(header.next_header, ==, packet->next_header);
        g_assert_cmpuint(header.bth_end, ==, packet->header_bytes);
        g_assert_cmphex(header.opcode, ==, packet->opcode);
        g_assert_cmphex(header.qpn, ==, packet->qpn);
        g_assert_cmphex(header.psn, ==, packet->psn);
    }
}

static void test_16b(void)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        PacketHeader header;

        check_parse(RANDOM_PACKET(round, 24, .flags = PACKET_16B), &header, 24,
                    0xf00000);
        g_assert_true(header.is_16b);
    }
}

/* Nothing beyond a packet's end is looked at. */
static void test_truncated(void)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint8_t bytes[2 * PACKET_MAX_HEADER], padded[sizeof(bytes)] = {};
        RingPacket packet = { bytes, round % sizeof(bytes), random_bits(4) };
        PacketHeader header;

        random_bytes(bytes, sizeof(bytes));
        memcpy(padded, bytes, packet.length);
        packet_parse(&header, &packet);
        g_assert_cmpmem(header.bytes, PACKET_MAX_HEADER, padded,
                        PACKET_MAX_HEADER);
        g_assert_cmpint(header.is_short, ==, header.is_16b ?
                        packet.length <= PACKET_16B_HEADER_BYTES :
                        packet.length < header.bth_end);
    }
}

/* The example in the InfiniBand specification's section on CRCs */
static void test_crcs(void)
{
    static const char bytes[] =
        "\x70\x12\x37\x5c\x00\x0e\x17\xd2\x0a\x20\x24\x87\x00\x87\xb1\xb3"
        "\x00\x0d\xec\x2a\x01\x71\x0a\x1c\x01\x5d\x40\x02\x38\xf2\x7a\x05"
        "\x00\x00\x00\x0e\xbb\x88\x4d\x85\xfd\x5c\xfb\xa4\x72\x8b\xc0\x69"
        "\x0e\xd4\x00\x00";
    RingPacket packet = { (const uint8_t *)bytes, sizeof(bytes) - 1 };
    uint8_t trailer[PACKET_CRC_BYTES];

    packet_compute_crcs(&packet, trailer);
    g_assert_cmpmem(trailer, sizeof(trailer), "\x96\x25\xb7\x5a\x45\xfa", 6);
    packet.flags = PACKET_BAD_ICRC;
    packet_compute_crcs(&packet, trailer);
    g_assert_cmphex(trailer[0], !=, 0x96);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/packet/9b", test_9b);
    g_test_add_func("/packet/16b", test_16b);
    g_test_add_func("/packet/truncated", test_truncated);
    g_test_add_func("/packet/crcs", test_crcs);
    return g_test_run();
}
