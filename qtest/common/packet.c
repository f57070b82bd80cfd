/*
 * Packets for tests, built without the model's own parser.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "qemu/bswap.h"
#include "hw/registerfields.h"
#include "common/packet.h"

/* 9B headers are big-endian. */
FIELD(LRH, SLID, 0, 16)
FIELD(LRH, DWORDS, 16, 12)
FIELD(LRH, DLID, 32, 16)
FIELD(LRH, NEXT_HEADER, 48, 2)
FIELD(LRH, SC, 60, 4)
FIELD(BTH, QPN, 0, 24)
FIELD(BTH, BECN, 30, 1)
FIELD(BTH, FECN, 31, 1)
FIELD(BTH, PKEY, 32, 16)
FIELD(BTH, OPCODE, 56, 8)

/* The two words of a 16B header are little-endian. */
FIELD(FIRST, SLID, 0, 20)
FIELD(FIRST, FLITS, 20, 11)
FIELD(FIRST, BECN, 31, 1)
FIELD(FIRST, DLID, 32, 20)
FIELD(FIRST, SC, 52, 5)
FIELD(FIRST, FECN, 60, 1)
FIELD(FIRST, L2, 61, 2)
FIELD(SECOND, L4, 0, 8)
FIELD(SECOND, SLID_HIGH, 8, 4)
FIELD(SECOND, DLID_HIGH, 12, 4)
FIELD(SECOND, PKEY, 16, 16)
FIELD(SECOND, ENTROPY, 32, 16)

enum { L2_16B = 2 };

#define PUT(word, field, value) \
    deposit64(0, R_##word##_##field##_SHIFT, R_##word##_##field##_LENGTH, value)

void random_bytes(void *bytes, size_t length)
{
    for (size_t done = 0; done < length; done += sizeof(int32_t)) {
        int32_t word = g_test_rand_int();

        memcpy((uint8_t *)bytes + done, &word,
               MIN(sizeof(word), length - done));
    }
}

static size_t stated_bytes(const Packet *p)
{
    return packet_wire_bytes(p) + p->length_error;
}

static size_t bth_offset(const Packet *p)
{
    return PACKET_LRH_BYTES +
           (p->next_header == PACKET_LNH_GRH ? PACKET_GRH_BYTES : 0);
}

static void put_9b_header(Packet *p)
{
    uint8_t *bth = p->bytes + bth_offset(p);
    uint64_t extension = cpu_to_le64(p->extension);

    stq_be_p(p->bytes,
             PUT(LRH, SC, p->sc) | PUT(LRH, NEXT_HEADER, p->next_header) |
             PUT(LRH, DLID, p->dlid) | PUT(LRH, SLID, p->slid) |
             PUT(LRH, DWORDS, stated_bytes(p) / sizeof(uint32_t)));
    stq_be_p(bth, PUT(BTH, OPCODE, p->opcode) | PUT(BTH, PKEY, p->pkey) |
                  PUT(BTH, FECN, p->fecn) | PUT(BTH, BECN, p->becn) |
                  PUT(BTH, QPN, p->qpn));
    stl_be_p(bth + sizeof(uint64_t), p->psn);
    memcpy(bth + PACKET_BTH_BYTES, &extension,
           MIN(p->extension_bytes, sizeof(extension)));
    p->flags |= p->sc >> R_LRH_SC_LENGTH ? PACKET_SC4 : 0;
}

static void put_16b_header(Packet *p)
{
    stq_le_p(p->bytes,
             PUT(FIRST, SLID, p->slid) | PUT(FIRST, DLID, p->dlid) |
             PUT(FIRST, FLITS, stated_bytes(p) / PACKET_FLIT_BYTES) |
             PUT(FIRST, BECN, p->becn) | PUT(FIRST, FECN, p->fecn) |
             PUT(FIRST, SC, p->sc) | PUT(FIRST, L2, L2_16B));
    stq_le_p(p->bytes + sizeof(uint64_t),
             PUT(SECOND, L4, p->l4) | PUT(SECOND, PKEY, p->pkey) |
             PUT(SECOND, SLID_HIGH, p->slid >> R_FIRST_SLID_LENGTH) |
             PUT(SECOND, DLID_HIGH, p->dlid >> R_FIRST_DLID_LENGTH) |
             PUT(SECOND, ENTROPY, p->entropy));
}

const Packet *packet_build(Packet *p)
{
    bool is_16b = p->flags & PACKET_16B;

    p->header_bytes = is_16b ? PACKET_16B_HEADER_BYTES :
                      bth_offset(p) + PACKET_BTH_BYTES + p->extension_bytes;
    p->length = p->cut_to ?: p->header_bytes + p->payload_bytes;
    g_assert_cmpuint(p->length, <=, sizeof(p->bytes));
    random_bytes(p->bytes, p->length);
    if (is_16b) {
        put_16b_header(p);
    } else {
        put_9b_header(p);
    }
    return p;
}
