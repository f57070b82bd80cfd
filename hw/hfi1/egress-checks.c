/*
 * Omni-Path HFI 100: the integrity checks that keep a send context, which
 * user space may own, from forging or malforming packets.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"

#define CHECK(name, failed) ((failed) ? R_CHECK_##name##_MASK : 0)

enum { VLS_PER_LEN_CHECK = 4 };

const char *hfi1_egress_check_name(uint64_t failed)
{
#define NAME(check) [R_CHECK_##check##_SHIFT] = #check
    static const char *const names[R_CHECK_ALL_LENGTH] = {
        NAME(VL), NAME(JOB_KEY), NAME(PARTITION_KEY), NAME(SLID), NAME(OPCODE),
        NAME(VL_MAPPING), NAME(BYPASS_VL_MAPPING), NAME(RAW), NAME(RAW_IPV6),
        NAME(GRH), NAME(BYPASS), NAME(KDETH), NAME(NON_KDETH),
        NAME(TOO_SMALL_IB), NAME(TOO_SMALL_BYPASS), NAME(PBC_TEST),
        NAME(BAD_PKT_LEN), NAME(TOO_LONG_IB), NAME(TOO_LONG_BYPASS),
        NAME(PBC_STATIC_RATE), NAME(BYPASS_BAD_PKT_LEN),
    };
#undef NAME

    return names[ctz64(failed)];
}

static bool key_matches(uint64_t check, unsigned key)
{
    return !((key ^ FIELD_EX64(check, CHECK_KEY, VALUE)) &
             FIELD_EX64(check, CHECK_KEY, MASK));
}

static bool job_key_matches(uint64_t check, const PacketHeader *header)
{
    unsigned key = FIELD_EX64(hfi1_kdeth_word(header), KDETH, JOB_KEY);

    return key_matches(check, key) ||
           ((check & R_CHECK_KEY_ALLOW_PERMISSIVE_MASK) &&
            key == HFI1_PERMISSIVE_JOB_KEY);
}

static bool opcode_matches(uint64_t check, unsigned opcode)
{
    return !((opcode ^ FIELD_EX64(check, CHECK_OPCODE, VALUE)) &
             FIELD_EX64(check, CHECK_OPCODE, MASK));
}

static bool is_too_long(const Hfi1Egress *egress, unsigned vl,
                        const PacketHeader *header)
{
    unsigned limit = vl == HFI1_VL15 ?
        FIELD_EX64(egress->len_check[1], SEND_LEN_CHECK, VL15) :
        extract64(egress->len_check[vl / VLS_PER_LEN_CHECK],
                  vl % VLS_PER_LEN_CHECK * R_SEND_LEN_CHECK_VL_LENGTH,
                  R_SEND_LEN_CHECK_VL_LENGTH);

    return header->wire_length > limit * sizeof(uint32_t);
}

static uint64_t check_9b_fields(const Hfi1Egress *egress,
                                const Hfi1Checks *checks,
                                const PacketHeader *header)
{
    bool is_kdeth = hfi1_is_kdeth(header, egress->bth_qp);

    return CHECK(JOB_KEY, is_kdeth &&
                          !job_key_matches(checks->job_key, header)) |
           CHECK(PARTITION_KEY, header->pkey != checks->partition_key) |
           /* Directed-route SMPs come from the permissive LID. */
           CHECK(SLID, header->slid != PACKET_PERMISSIVE_LID &&
                       !key_matches(checks->slid, header->slid)) |
           CHECK(OPCODE, !opcode_matches(checks->opcode, header->opcode)) |
           CHECK(RAW, header->next_header == PACKET_LNH_RAW) |
           CHECK(RAW_IPV6, header->next_header == PACKET_LNH_RAW_IPV6) |
           CHECK(GRH, header->next_header == PACKET_LNH_GRH) |
           CHECK(KDETH, is_kdeth) |
           CHECK(NON_KDETH, !is_kdeth);
}

uint64_t hfi1_egress_check(const Hfi1State *s, const Hfi1Checks *checks,
                           uint64_t pbc, const PacketHeader *header)
{
    const Hfi1Egress *egress = &s->egress;
    unsigned vl = FIELD_EX64(pbc, PBC, VL);
    bool wrong_vl = hfi1_table_entry(egress->sc2vl, header->sc,
                                     BITS_PER_BYTE) != vl;
    bool wrong_length = header->stated_length != header->wire_length;
    bool too_long = is_too_long(egress, vl, header);
    uint64_t failed =
        CHECK(VL, checks->vl & BIT(vl)) |
        CHECK(PBC_TEST, pbc & (R_PBC_TEST_BAD_ICRC_MASK |
                               R_PBC_TEST_BAD_END_MASK)) |
        CHECK(PBC_STATIC_RATE, pbc & R_PBC_STATIC_RATE_MASK);

    if (header->is_16b) {
        failed |= R_CHECK_BYPASS_MASK |
                  CHECK(BYPASS_VL_MAPPING, wrong_vl) |
                  CHECK(TOO_SMALL_BYPASS, header->is_short) |
                  CHECK(TOO_LONG_BYPASS, too_long) |
                  CHECK(BYPASS_BAD_PKT_LEN, wrong_length);
    } else {
        failed |= check_9b_fields(egress, checks, header) |
                  CHECK(VL_MAPPING, wrong_vl) |
                  CHECK(TOO_SMALL_IB, header->is_short) |
                  CHECK(TOO_LONG_IB, too_long) |
                  CHECK(BAD_PKT_LEN, wrong_length);
    }
    return checks->enable & R_CHECK_ENABLE_MASK ? failed & checks->enable : 0;
}
