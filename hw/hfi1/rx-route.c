/*
 * Omni-Path HFI 100: which context a packet goes to, as which type, and where
 * its header ends.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"

enum { PKEY_BITS = 16 };

static bool partition_admits(const Hfi1Rx *rx, unsigned pkey)
{
    for (unsigned i = 0; i < HFI1_PARTITION_KEYS; i++) {
        if (packet_pkey_matches(
                hfi1_table_entry(rx->partition_keys, i, PKEY_BITS), pkey)) {
            return true;
        }
    }
    return false;
}

static void route_error(Hfi1Arrival *arrival, unsigned code)
{
    arrival->type = HFI1_RCV_ERROR;
    arrival->context = HFI1_CONTROL_CONTEXT;
    arrival->header_bytes = arrival->header.bth_end;
    arrival->is_kdeth = false;
    arrival->rhf = FIELD_DP64(arrival->rhf, RHF, TYPE_ERR, code);
}

static void route_kdeth(const Hfi1Rx *rx, Hfi1Arrival *arrival)
{
    const PacketHeader *header = &arrival->header;

    arrival->context = FIELD_EX32(header->qpn, KDETH_QP, CONTEXT);
    if (arrival->context >= HFI1_RCV_CONTEXTS) {
        route_error(arrival, HFI1_RTE_CONTEXT);
        return;
    }
    arrival->is_kdeth = true;
    arrival->kdeth = hfi1_kdeth_word(header);
    arrival->type = FIELD_EX64(arrival->kdeth, KDETH, TID_CTRL) ?
                    HFI1_RCV_EXPECTED : HFI1_RCV_EAGER;
    arrival->header_bytes = header->bth_end +
        rx->contexts[arrival->context].hdr_size * sizeof(uint32_t);

    if (arrival->packet.length < arrival->header_bytes) {
        route_error(arrival, HFI1_RTE_KDETH_TOO_SHORT);
    } else if (arrival->packet.flags & PACKET_NO_HCRC) {
        route_error(arrival, HFI1_RTE_KDETH_HCRC);
    } else if (FIELD_EX64(arrival->kdeth, KDETH, VERSION) !=
               HFI1_KDETH_VERSION) {
        route_error(arrival, HFI1_RTE_KDETH_VERSION);
    }
}

static unsigned verbs_context(const Hfi1Rx *rx, const PacketHeader *header)
{
    if (header->sc == PACKET_MANAGEMENT_SC) {
        return rx->vl15;
    }
    if (header->is_multicast) {
        return rx->multicast;
    }
    /* QPs 2n and 2n + 1 share an entry. */
    return rx->ctrl & R_RCV_CTRL_QP_MAP_ENABLE_MASK ?
           hfi1_table_entry(rx->qp_map, header->qpn / 2 % HFI1_MAP_ENTRIES,
                            BITS_PER_BYTE) : HFI1_CONTROL_CONTEXT;
}

static void route_verbs(const Hfi1Rx *rx, Hfi1Arrival *arrival)
{
    const PacketHeader *header = &arrival->header;
    int extension = packet_extension_bytes(header->opcode);

    if (extension < 0 || header->next_header < PACKET_LNH_BTH) {
        route_error(arrival, HFI1_RTE_OPCODE);
        return;
    }
    arrival->context = verbs_context(rx, header);
    arrival->header_bytes = header->bth_end + extension;
}

static void route_bypass(const Hfi1Rx *rx, Hfi1Arrival *arrival)
{
    arrival->context = FIELD_EX64(rx->bypass, RCV_BYPASS, CONTEXT);
    arrival->header_bytes = FIELD_EX64(rx->bypass, RCV_BYPASS, HDR_DWS) *
                            sizeof(uint32_t);
}

/* Up to a byte at a bit offset, with each word read in the packet's order. */
static unsigned header_bits(const PacketHeader *header, unsigned offset,
                            unsigned width)
{
    const uint8_t *word = header->bytes + offset / 64 * sizeof(uint64_t);
    uint64_t value = header->is_16b ? ldq_le_p(word) : ldq_be_p(word);

    return (uint8_t)(value >> offset % 64) & (BIT(width) - 1);
}

static bool rule_matches(const Hfi1Rx *rx, unsigned rule,
                         const Hfi1Arrival *arrival)
{
    uint64_t select = rx->rsm_select[rule];
    uint64_t match = rx->rsm_match[rule];

#define FIELD_MATCHES(n) \
    ((header_bits(&arrival->header, \
                  FIELD_EX64(select, RCV_RSM_SELECT, FIELD##n##_OFFSET), \
                  BITS_PER_BYTE) & FIELD_EX64(match, RCV_RSM_MATCH, MASK##n)) \
     == FIELD_EX64(match, RCV_RSM_MATCH, VALUE##n))

    return (rx->rsm_cfg[rule] & BIT(rule)) &&
           FIELD_EX64(rx->rsm_cfg[rule], RCV_RSM_CFG, PACKET_TYPE) ==
           arrival->type && FIELD_MATCHES(1) && FIELD_MATCHES(2);
#undef FIELD_MATCHES
}

static void apply_rule(const Hfi1Rx *rx, unsigned rule, Hfi1Arrival *arrival)
{
    uint64_t select = rx->rsm_select[rule];

#define INDEX(n) \
    header_bits(&arrival->header, \
                FIELD_EX64(select, RCV_RSM_SELECT, INDEX##n##_OFFSET), \
                FIELD_EX64(select, RCV_RSM_SELECT, INDEX##n##_WIDTH))

    unsigned entry = FIELD_EX64(rx->rsm_cfg[rule], RCV_RSM_CFG, OFFSET) +
                     (INDEX(1) ^ INDEX(2));
#undef INDEX

    arrival->rsm_rule = rule;
    arrival->context = hfi1_table_entry(rx->rsm_map, entry % HFI1_MAP_ENTRIES,
                                        BITS_PER_BYTE);
    if (arrival->type == HFI1_RCV_EXPECTED) {
        /* This is how software gets to see a FECN in a suppressed header. */
        arrival->type = HFI1_RCV_EAGER;
    } else if (arrival->type == HFI1_RCV_BYPASS) {
        /* VNIC wants the whole packet in the eager buffer. */
        arrival->header_bytes = 0;
    }
}

/* Receive side mapping: the first rule that matches picks another context. */
static void apply_rsm(const Hfi1Rx *rx, Hfi1Arrival *arrival)
{
    for (unsigned rule = 0; rule < HFI1_RSM_RULES; rule++) {
        if (rule_matches(rx, rule, arrival)) {
            apply_rule(rx, rule, arrival);
            return;
        }
    }
}

const char *hfi1_rx_route(const Hfi1Rx *rx, Hfi1Arrival *arrival)
{
    const PacketHeader *header = &arrival->header;

    arrival->is_kdeth = false;
    arrival->rsm_rule = HFI1_RSM_RULES;
    if (header->is_16b) {
        if (!(rx->ctrl & R_RCV_CTRL_BYPASS_ENABLE_MASK)) {
            return "bypass disabled";
        }
        route_bypass(rx, arrival);
    } else if ((rx->ctrl & R_RCV_CTRL_PARTITION_KEY_ENABLE_MASK) &&
               header->sc != PACKET_MANAGEMENT_SC &&
               !partition_admits(rx, header->pkey)) {
        return "wrong partition";
    } else if (hfi1_is_kdeth(header, rx->bth_qp)) {
        route_kdeth(rx, arrival);
    } else {
        route_verbs(rx, arrival);
    }

    if (rx->ctrl & R_RCV_CTRL_RSM_ENABLE_MASK) {
        apply_rsm(rx, arrival);
    }
    if (arrival->header_bytes > arrival->packet.length) {
        arrival->header_bytes = arrival->packet.length;
        arrival->rhf |= R_RHF_LEN_ERR_MASK;
    }
    return arrival->context < HFI1_RCV_CONTEXTS ? NULL : "no such context";
}
