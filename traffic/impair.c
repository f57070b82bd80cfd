/*
 * Picking packets to spoil, the same ones for the same seed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "qemu/xxhash.h"
#include "traffic/impair.h"

static bool covers(const HfiPacketRule *rule, const PacketHeader *header)
{
    return rule->left && (rule->opcode < 0 || rule->opcode == header->opcode) &&
           (rule->management || !packet_is_management(header));
}

unsigned hfi_impair_pick(const HfiPacketRule rules[HFI_IMPAIRMENTS],
                         const PacketHeader *header)
{
    unsigned picked = 0;

    /* A lost packet is neither corrupted nor marked. */
    for (unsigned i = 0; i < HFI_IMPAIRMENTS && !(picked & BIT(HFI_DROP));
         i++) {
        /* A hash and not a generator, since a stalled packet comes again. */
        picked |= (covers(&rules[i], header) &&
                   qemu_xxhash5(rules[i].seed, rules[i].seen, i) <
                   rules[i].rate) << i;
    }
    return picked;
}

void hfi_impair_alter(uint8_t **copy, RingPacket *packet,
                      const PacketHeader *header, unsigned picked)
{
    uint8_t *data;

    if (!(picked & (BIT(HFI_CORRUPT) | BIT(HFI_FECN)))) {
        return;
    }
    data = g_memdup2(packet->data, packet->length);
    g_free(*copy);
    packet->data = *copy = data;
    if ((picked & BIT(HFI_FECN)) && !header->is_short) {
        packet_mark_fecn(data, header);
    }
    if (picked & BIT(HFI_CORRUPT)) {
        /* Software that overlooks the error must get wrong data. */
        if (packet->length) {
            data[packet->length - 1] ^= 1;
        }
        packet->flags |= PACKET_BAD_ICRC;
    }
}

void hfi_impair_count(HfiPacketRule rules[HFI_IMPAIRMENTS],
                      const PacketHeader *header, unsigned picked)
{
    for (unsigned i = 0; i < HFI_IMPAIRMENTS; i++) {
        bool was_picked = picked & BIT(i);

        rules[i].seen += covers(&rules[i], header);
        rules[i].picked += was_picked;
        rules[i].left -= was_picked;
    }
}

bool hfi_parse_number(const char *text, uint64_t max, uint64_t *number)
{
    return !parse_uint_full(text, g_ascii_strncasecmp(text, "0x", 2) ? 10 : 16,
                            number) && *number <= max;
}

bool hfi_parse_rate(const char *text, uint64_t *rate)
{
    double share;

    if (qemu_strtod_finite(text, NULL, &share) || share < 0 || share > 1) {
        return false;
    }
    *rate = share * HFI_FAULT_CERTAIN;
    return true;
}
