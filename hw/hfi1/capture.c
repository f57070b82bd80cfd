/*
 * Omni-Path HFI 100: packets for Wireshark, behind the "snoop and capture"
 * header that carries the direction and the PBC or RHF.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"

#define ERF_TYPE_OPA_SNC 28

typedef struct SnoopHeader {
    uint8_t port;
    uint8_t received;
    uint8_t reserved[6];
    uint64_t pbc_or_rhf;
} SnoopHeader;

static void capture(Hfi1State *s, bool received, uint64_t pbc_or_rhf,
                    const RingPacket *packet)
{
    SnoopHeader header = {
        HFI1_PORT_NUMBER, received, .pbc_or_rhf = cpu_to_le64(pbc_or_rhf),
    };
    uint8_t icrc[PACKET_ICRC_BYTES] = {};

    hfi_capture_write(&s->card.capture, ERF_TYPE_OPA_SNC, received,
                      (struct iovec[]) {
        { &header, sizeof(header) },
        { (void *)packet->data, packet->length },
        { icrc, packet->flags & PACKET_16B ? 0 : sizeof(icrc) },
    });
}

void hfi1_capture_sent(Hfi1State *s, uint64_t pbc, const RingPacket *packet)
{
    capture(s, false, FIELD_DP64(pbc, PBC, TEST_BAD_ICRC,
                                 !!(packet->flags & PACKET_BAD_ICRC)), packet);
}

void hfi1_capture_received(Hfi1State *s, const Hfi1Arrival *arrival)
{
    capture(s, true, hfi1_arrival_rhf(arrival), &arrival->packet);
}
