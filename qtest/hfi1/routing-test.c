/*
 * Which of the HFI 100's receive contexts gets a packet, and as what.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { OTHER = HFI1_RCV_CONTEXTS - 1, L4_ETHERNET = 0x78 };

static ReceiveQueue start_other(Hfi1 *hfi)
{
    ReceiveQueue queue = { OTHER };

    queue_start(hfi, &queue);
    return queue;
}

static void check_route(ReceiveQueue *queue, Hfi1ReceiveType type,
                        const Packet *packet)
{
    assert_field(queue_check_delivery(queue, packet), RHF, TYPE, type);
}

static void check_dropped(Hfi1 *hfi, const Packet *packet)
{
    peer_send(hfi->peer, packet);
    queue_expect_nothing(&hfi->control);
    queue_expect_nothing(&hfi->verbs);
}

/* The control context gets the LRH and BTH, with the reason. */
static void check_error(Hfi1 *hfi, unsigned code, const Packet *packet)
{
    Received entry;

    peer_send(hfi->peer, packet);
    entry = queue_take(&hfi->control);
    assert_field(entry.rhf, RHF, TYPE, HFI1_RCV_ERROR);
    g_assert_cmphex(entry.rhf & RHF_ERRORS, ==, IN_FIELD(RHF, TYPE_ERR, code));
    g_assert_cmpmem(entry.header, entry.header_bytes, packet->bytes,
                    PACKET_LRH_BYTES + PACKET_BTH_BYTES);
    queue_release(&hfi->control);
}

static void test_verbs(Hfi1 *hfi)
{
    ReceiveQueue other = start_other(hfi);

    /* Bits 8 to 1 of the QP number index the map. */
    hfi1_write_table(hfi, A_RCV_QP_MAP_TABLE, BITS_PER_BYTE, 0x85, OTHER);
    check_route(&other, HFI1_RCV_IB, PACKET(.qpn = 0x10a));
    check_route(&other, HFI1_RCV_IB, PACKET(.qpn = 0x7f030b, .sc = 31));
    check_route(&hfi->verbs, HFI1_RCV_IB, PACKET(.qpn = 0x85));
    check_route(&hfi->control, HFI1_RCV_IB, PACKET_SMP());
    check_route(&hfi->control, HFI1_RCV_IB, PACKET(.dlid = MULTICAST_LID));
    check_route(&hfi->verbs, HFI1_RCV_IB,
                PACKET(.dlid = PACKET_PERMISSIVE_LID));

    hfi1_write(hfi, A_RCV_VL15, OTHER);
    check_route(&other, HFI1_RCV_IB, PACKET_SMP());
    hfi1_write(hfi, A_RCV_MULTICAST, hfi->verbs.index);
    check_route(&hfi->verbs, HFI1_RCV_IB, PACKET(.dlid = MULTICAST_LID));

    hfi1_write(hfi, A_RCV_VL15, UINT8_MAX);
    check_dropped(hfi, PACKET_SMP());
    hfi1_write(hfi, UNIT_CSR(RCV_CTXT_CTRL, hfi->verbs.index), 0);
    check_dropped(hfi, PACKET());
    hfi1_modify(hfi, A_RCV_CTRL, R_RCV_CTRL_QP_MAP_ENABLE_MASK, 0);
    check_route(&hfi->control, HFI1_RCV_IB, PACKET());
    hfi1_modify(hfi, A_RCV_CTRL, R_RCV_CTRL_PORT_ENABLE_MASK, 0);
    check_dropped(hfi, PACKET());

    queue_restart(&hfi->verbs);
    hfi1_modify(hfi, A_RCV_CTRL, 0,
                R_RCV_CTRL_QP_MAP_ENABLE_MASK | R_RCV_CTRL_PORT_ENABLE_MASK);
}

/* From the driver's hdr_len_by_opcode */
static int extension_bytes(uint8_t opcode)
{
    static const struct {
        int bytes;
        uint8_t opcodes[16];    /* only the first may be 0 */
    } lengths[] = {
        { 0, { 0x00, 0x01, 0x02, 0x04, 0x07, 0x08, 0x0e, 0x20, 0x21, 0x22, 0x24,
               0x27, 0x28, 0x80 } },
        { 4, { 0x03, 0x05, 0x09, 0x0d, 0x0f, 0x10, 0x11, 0x16, 0x17, 0x23, 0x25,
               0x29 } },
        { 8, { 0x64 } },
        { 12, { 0x12, 0x65 } },
        { 16, { 0x06, 0x0a, 0x0c, 0x26, 0x2a } },
        { 20, { 0x0b, 0x2b } },
        { 28, { 0x13, 0x14 } },
    };

    for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
        if (memchr(lengths[i].opcodes, opcode, sizeof(lengths[i].opcodes))) {
            return lengths[i].bytes;
        }
    }
    return -1;
}

static void test_header_split(Hfi1 *hfi)
{
    for (unsigned opcode = 0; opcode <= UINT8_MAX; opcode++) {
        int bytes = extension_bytes(opcode);

        if (bytes < 0) {
            check_error(hfi, HFI1_RTE_OPCODE, PACKET(.opcode = opcode));
            continue;
        }
        for (int lnh = PACKET_LNH_BTH; lnh <= PACKET_LNH_GRH; lnh++) {
            check_route(&hfi->verbs, HFI1_RCV_IB,
                        PACKET(.opcode = opcode, .extension_bytes = bytes,
                               .next_header = lnh));
        }
    }
}

static void check_port_error(Hfi1 *hfi, Hfi1PortRcvError error,
                             const Packet *packet)
{
    check_dropped(hfi, packet);
    hfi1_expect_interrupt(hfi, HFI1_IS_DCC);
    assert_csr(hfi, A_DCC_ERR_FLG, R_DCC_ERR_FLG_RCVPORT_MASK);
    assert_csr(hfi, A_DCC_ERR_INFO_PORTRCV, error);
    assert_csr(hfi, A_DCC_ERR_INFO_PORTRCV_HDR, ldq_le_p(packet->bytes));
    hfi1_write(hfi, A_DCC_ERR_FLG_CLR, R_DCC_ERR_FLG_RCVPORT_MASK);
}

static void test_port_checks(Hfi1 *hfi)
{
    const Packet *damaged = PACKET(.flags = PACKET_BAD_ICRC,
                                   .payload_bytes = 0);
    const Packet *cut = PACKET(.opcode = UD_SEND_ONLY, .extension_bytes = 4,
                               .payload_bytes = 0);

    hfi1_write(hfi, A_DCC_ERR_FLG_EN, UINT64_MAX);
    hfi1_enable_interrupt(hfi, HFI1_IS_DCC);
    check_port_error(hfi, HFI1_PORTRCV_BAD_DLID, PACKET(.dlid = TEST_LID + 1));
    check_port_error(hfi, HFI1_PORTRCV_BAD_LENGTH, PACKET(.length_error = 4));
    check_port_error(hfi, HFI1_PORTRCV_TOO_SHORT, PACKET(.cut_to = 16));
    assert_csr(hfi, A_DCC_ERR_PORTRCV_ERR_CNT, 3);
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32, HFI1_RCV_LENGTH_ERR_CNT), 1);
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32, HFI1_RCV_SHORT_ERR_CNT), 1);

    peer_send(hfi->peer, damaged);
    queue_expect_header(&hfi->verbs, damaged, R_RHF_ICRC_ERR_MASK);
    peer_send(hfi->peer, cut);
    queue_expect_header(&hfi->verbs, cut, R_RHF_LEN_ERR_MASK);

    /* An LMC masks the LID's low bits; the manager needs no LID at all. */
    hfi1_modify(hfi, A_DCC_CFG_PORT_CONFIG1,
                IN_FIELD(DCC_CFG_PORT_CONFIG1, DLID_MASK, 1), 0);
    check_route(&hfi->verbs, HFI1_RCV_IB, PACKET(.dlid = TEST_LID + 1));
    check_route(&hfi->control, HFI1_RCV_IB, PACKET_SMP(.dlid = 1));
}

static void test_partition_keys(Hfi1 *hfi)
{
    enum { FULL = 0x8000, LIMITED_KEY = 0x0777 };

    hfi1_write_table(hfi, A_RCV_PARTITION_KEY, PKEY_BITS,
                     HFI1_PARTITION_KEYS - 1, LIMITED_KEY);
    check_route(&hfi->verbs, HFI1_RCV_IB, PACKET(.pkey = TEST_PKEY & ~FULL));
    check_route(&hfi->verbs, HFI1_RCV_IB, PACKET(.pkey = LIMITED_KEY | FULL));
    check_dropped(hfi, PACKET(.pkey = LIMITED_KEY));
    check_dropped(hfi, PACKET(.pkey = FULL));
    check_dropped(hfi, PACKET(.pkey = TEST_PKEY + 1));

    /* Software checks these two. */
    check_route(&hfi->control, HFI1_RCV_IB, PACKET_SMP(.pkey = 0));
    check_route(&hfi->control, HFI1_RCV_BYPASS, PACKET_BYPASS(.pkey = 0));
    hfi1_modify(hfi, A_RCV_CTRL, R_RCV_CTRL_PARTITION_KEY_ENABLE_MASK, 0);
    check_route(&hfi->verbs, HFI1_RCV_IB, PACKET(.pkey = 0));
}

static void test_kdeth(Hfi1 *hfi)
{
    enum { JOB_KEY = 32 };
    const uint64_t key = IN_FIELD(KDETH, JOB_KEY, JOB_KEY);
    ReceiveQueue other = start_other(hfi);
    unsigned verbs = hfi->verbs.index;

    /* The QP decides, not the opcode; an eager packet's TID is just data. */
    check_route(&other, HFI1_RCV_EAGER,
                PACKET_KDETH(OTHER, R_KDETH_TID_MASK | R_KDETH_OFFSET_MASK,
                             .opcode = RC_SEND_ONLY));
    hfi1_write(hfi, UNIT_CSR(RCV_KEY_CTRL, verbs),
               JOB_KEY | R_RCV_KEY_CTRL_JOB_KEY_ENABLE_MASK);
    check_route(&hfi->verbs, HFI1_RCV_EAGER, PACKET_KDETH(verbs, key));
    check_dropped(hfi, PACKET_KDETH(verbs, key << 1));
    check_route(&hfi->verbs, HFI1_RCV_IB, PACKET());

    check_error(hfi, HFI1_RTE_CONTEXT, PACKET_KDETH(HFI1_RCV_CONTEXTS, 0));
    check_error(hfi, HFI1_RTE_KDETH_TOO_SHORT,
                PACKET_KDETH(OTHER, 0, .cut_to = 52));
    check_error(hfi, HFI1_RTE_KDETH_HCRC,
                PACKET_KDETH(OTHER, 0, .flags = PACKET_NO_HCRC));
    check_error(hfi, HFI1_RTE_KDETH_VERSION,
                PACKET_KDETH(OTHER, R_KDETH_VERSION_MASK));
    check_route(&other, HFI1_RCV_EAGER, PACKET_KDETH(OTHER, 0));
}

static void test_bypass(Hfi1 *hfi)
{
    ReceiveQueue other = start_other(hfi);

    check_route(&hfi->control, HFI1_RCV_BYPASS,
                PACKET_BYPASS(.dlid = 0x123456, .payload_bytes = TEST_MTU));
    hfi1_modify(hfi, A_RCV_BYPASS, 0, OTHER);
    check_route(&other, HFI1_RCV_BYPASS, PACKET_BYPASS(.sc = 20));
    hfi1_modify(hfi, A_RCV_BYPASS, R_RCV_BYPASS_CONTEXT_MASK, 0);
    hfi1_modify(hfi, A_RCV_CTRL, R_RCV_CTRL_BYPASS_ENABLE_MASK, 0);
    check_dropped(hfi, PACKET_BYPASS());
    hfi1_modify(hfi, A_RCV_CTRL, 0, R_RCV_CTRL_BYPASS_ENABLE_MASK);
    check_route(&hfi->control, HFI1_RCV_BYPASS, PACKET_BYPASS());
}

typedef struct RsmRule {
    unsigned number;
    Hfi1ReceiveType type;
    unsigned map_offset;
    struct {
        unsigned offset, mask, value;
    } match[2];
    struct {
        unsigned offset, width;
    } index[2];
} RsmRule;

/* As the Linux driver writes them */
static const RsmRule fecn_rule = {
    0, HFI1_RCV_EXPECTED, 200, { { 95, 1, 1 }, { 133, 1, 1 } }, { { 64, 8 } },
};
static const RsmRule vnic_rule = {
    1, HFI1_RCV_BYPASS, 16, { { 61, 3, 2 }, { 64, 0xff, L4_ETHERNET } },
    { { 144, 3 }, { 96, 3 } },
};
static const RsmRule ipoib_rule = {
    2, HFI1_RCV_IB, 24, { { 48, 3, 2 }, { 80, 0xff, 0x81 } },
    { { 251, 3 }, { 248, 3 } },
};
static const RsmRule qos_rule = {
    3, HFI1_RCV_IB, 32, { { 48, 3, 2 }, { 63, 1, 0 } },
    { { 60, 2 }, { 65, 3 } },
};

/* Only @index leads anywhere. */
static void add_rule(Hfi1 *hfi, const RsmRule *rule, unsigned index,
                     unsigned context)
{
    hfi1_write(hfi, ARRAY_CSR(RCV_RSM_CFG, rule->number), BIT(rule->number) |
               IN_FIELD(RCV_RSM_CFG, OFFSET, rule->map_offset) |
               IN_FIELD(RCV_RSM_CFG, PACKET_TYPE, rule->type));
    hfi1_write(hfi, ARRAY_CSR(RCV_RSM_SELECT, rule->number),
               IN_FIELD(RCV_RSM_SELECT, FIELD1_OFFSET, rule->match[0].offset) |
               IN_FIELD(RCV_RSM_SELECT, FIELD2_OFFSET, rule->match[1].offset) |
               IN_FIELD(RCV_RSM_SELECT, INDEX1_OFFSET, rule->index[0].offset) |
               IN_FIELD(RCV_RSM_SELECT, INDEX1_WIDTH, rule->index[0].width) |
               IN_FIELD(RCV_RSM_SELECT, INDEX2_OFFSET, rule->index[1].offset) |
               IN_FIELD(RCV_RSM_SELECT, INDEX2_WIDTH, rule->index[1].width));
    hfi1_write(hfi, ARRAY_CSR(RCV_RSM_MATCH, rule->number),
               IN_FIELD(RCV_RSM_MATCH, MASK1, rule->match[0].mask) |
               IN_FIELD(RCV_RSM_MATCH, VALUE1, rule->match[0].value) |
               IN_FIELD(RCV_RSM_MATCH, MASK2, rule->match[1].mask) |
               IN_FIELD(RCV_RSM_MATCH, VALUE2, rule->match[1].value));
    hfi1_write_table(hfi, A_RCV_RSM_MAP_TABLE, BITS_PER_BYTE,
                     (rule->map_offset + index) % HFI1_MAP_ENTRIES, context);
    hfi1_modify(hfi, A_RCV_CTRL, 0, R_RCV_CTRL_RSM_ENABLE_MASK);
}

static void test_rsm_fecn(Hfi1 *hfi)
{
    const uint64_t kdeth = IN_FIELD(KDETH, TID_CTRL, 1) |
                           R_KDETH_SUPPRESS_HEADER_MASK;
    const Packet *unmarked = PACKET_KDETH(OTHER, kdeth, .payload_bytes = 0);
    ReceiveQueue other = start_other(hfi);

    add_rule(hfi, &fecn_rule, OTHER, OTHER);
    check_route(&other, HFI1_RCV_EAGER,
                PACKET_KDETH(OTHER, kdeth, .fecn = true));
    check_route(&other, HFI1_RCV_EXPECTED, unmarked);
}

static void test_rsm_vnic(Hfi1 *hfi)
{
    enum { SWITCH_ID_BYTE = 18 };
    Packet frame = *PACKET_BYPASS(.l4 = L4_ETHERNET, .entropy = 0xfe);
    ReceiveQueue other = start_other(hfi);

    frame.bytes[SWITCH_ID_BYTE] = 0xfb;
    /* All of it goes to the eager buffer. */
    frame.header_bytes = 0;
    frame.payload_bytes = frame.length;
    add_rule(hfi, &vnic_rule, 3 ^ 6, OTHER);
    check_route(&other, HFI1_RCV_BYPASS, &frame);
    check_route(&hfi->control, HFI1_RCV_BYPASS, PACKET_BYPASS());
}

static void test_rsm_verbs(Hfi1 *hfi)
{
    /* The entropy is the byte before the DETH's source QP. */
    const Packet *datagram = PACKET(.qpn = 0x810000, .opcode = UD_SEND_ONLY,
                                    .extension_bytes = DETH_BYTES,
                                    .extension = (uint64_t)(5 << 3 | 1) << 32);
    const Packet *shaped = PACKET(.sc = 2, .qpn = 7 << 1);
    ReceiveQueue other = start_other(hfi);

    add_rule(hfi, &qos_rule, shaped->sc ^ shaped->qpn / 2, OTHER);
    check_route(&other, HFI1_RCV_IB, shaped);
    check_route(&hfi->verbs, HFI1_RCV_IB, PACKET(.sc = 8));
    check_route(&hfi->verbs, HFI1_RCV_IB,
                PACKET(.next_header = PACKET_LNH_GRH));
    check_route(&hfi->verbs, HFI1_RCV_EAGER, PACKET_KDETH(hfi->verbs.index, 0));

    /* Both rules match this one, and the lower number wins. */
    check_route(&hfi->control, HFI1_RCV_IB, datagram);
    add_rule(hfi, &ipoib_rule, 5 ^ 1, OTHER);
    check_route(&other, HFI1_RCV_IB, datagram);

    hfi1_modify(hfi, ARRAY_CSR(RCV_RSM_CFG, qos_rule.number),
                R_RCV_RSM_CFG_ENABLE_MASK, 0);
    check_route(&hfi->verbs, HFI1_RCV_IB, shaped);
    hfi1_modify(hfi, A_RCV_CTRL, R_RCV_CTRL_RSM_ENABLE_MASK, 0);
    check_route(&hfi->verbs, HFI1_RCV_IB, datagram);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/routing/verbs", test_verbs);
    hfi1_add_test("/routing/header-split", test_header_split);
    hfi1_add_test("/routing/port-checks", test_port_checks);
    hfi1_add_test("/routing/partition-keys", test_partition_keys);
    hfi1_add_test("/routing/kdeth", test_kdeth);
    hfi1_add_test("/routing/bypass", test_bypass);
    hfi1_add_test("/routing/rsm/fecn", test_rsm_fecn);
    hfi1_add_test("/routing/rsm/vnic", test_rsm_vnic);
    hfi1_add_test("/routing/rsm/ipoib-and-qos", test_rsm_verbs);
    return g_test_run();
}
