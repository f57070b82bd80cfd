/*
 * What hfi-switch forwards, and what it counts.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "common/capture.h"
#include "common/file.h"
#include "hw/hfi1/regs.h"
#include "switch/rig.h"

enum { TRAP_LINK_CHANGED = 128, BTH_FECN = 12, SAMPLES_RESULT_EXTENDED = 0x1e };
enum { SELECT_RELAY_ERRORS = 1 << 5 };

/* What rig_check_delivery() adds to a counter of data */
enum { DELIVERY_DWORDS = 518 };

static void test_unicast(void)
{
    Rig *rig = rig_start_active(3, "--ports=4");
    uint8_t clear[IB_PC_DATA_SZ] = { 0, UINT8_MAX };

    rig_check_delivery(rig, 2, 3);
    rig_check_delivery(rig, 3, 2);
    /* No route, the way that it came, and a wrong length */
    peer_send(rig->hosts[2], PACKET(.dlid = 9));
    peer_send(rig->hosts[2], PACKET(.dlid = 2));
    peer_send(rig->hosts[2], PACKET(.dlid = 3, .length_error = 4));
    rig_check_delivery(rig, 2, 3);
    g_assert_cmpuint(rig_counter(rig, 2, IB_PC_ERR_SWITCH_REL_F), ==, 2);
    g_assert_cmpuint(rig_counter(rig, 2, IB_PC_ERR_RCV_F), ==, 1);
    g_assert_cmpuint(rig_counter(rig, 3, IB_PC_XMT_BYTES_F), ==,
                     2 * DELIVERY_DWORDS);

    mad_set_field(clear, 0, IB_PC_COUNTER_SELECT_F, SELECT_RELAY_ERRORS);
    rig_pma(rig, IB_MAD_METHOD_SET, IB_GSI_PORT_COUNTERS, clear);
    g_assert_cmpuint(rig_counter(rig, 2, IB_PC_ERR_SWITCH_REL_F), ==, 0);
    g_assert_cmpuint(rig_counter(rig, UINT8_MAX, IB_PC_ERR_RCV_F), ==, 1);
    rig_check_traffic(rig, 2);
    rig_stop(rig);
}

static void test_multicast(void)
{
    const Packet *packet = PACKET(.dlid = MULTICAST_LID);
    uint8_t table[IB_SMP_DATA_SIZE] = { [3] = 1 << 2 | 1 << 3 | 1 << 4 };
    Rig *rig = rig_start_active(5, "");

    rig_smp(rig, PATH(), IB_MAD_METHOD_SET, IB_ATTR_MULTICASTFORWTBL, 0, table);
    peer_send(rig->hosts[2], packet);
    peer_expect(rig->hosts[3], packet);
    peer_expect(rig->hosts[4], packet);
    rig_check_delivery(rig, 3, 2);
    rig_check_delivery(rig, 2, 5);
    rig_stop(rig);
}

/* Until the sender has no credit; returns how many went. */
static unsigned flood(Peer *peer, const Packet *packet)
{
    unsigned sent = 0;

    for (unsigned before = UINT_MAX; before != sent; settle()) {
        before = sent;
        while (peer_try_send(peer, packet)) {
            sent++;
        }
    }
    return sent;
}

static void test_incast(void)
{
    const Packet *packet = PACKET(.dlid = 2, .payload_bytes = 4096);
    Rig *rig = rig_start_active(9, "--fecn");
    Cable *sink = &rig->hosts[2]->cable;
    unsigned sent = 0, marked = 0;
    RingPacket arrived;

    for (unsigned host = 3; host <= 9; host++) {
        sent += flood(rig->hosts[host], packet);
    }
    /* Neither another port nor another lane is held up. */
    rig_check_delivery(rig, 1, 3);
    peer_send(rig->hosts[3], PACKET_SMP(.dlid = 2));
    WAIT_FOR(cable_peek(sink, CABLE_LANE_VL15, &arrived));
    WAIT_FOR(rig_counter(rig, 2, IB_PC_XMT_WAIT_F));

    while (sent--) {
        WAIT_FOR(cable_peek(sink, 0, &arrived));
        g_assert_cmpmem(arrived.data + packet->header_bytes,
                        arrived.length - packet->header_bytes,
                        packet->bytes + packet->header_bytes,
                        packet->payload_bytes);
        marked += arrived.data[BTH_FECN] >> 7;
        cable_pop(sink, 0, &arrived);
    }
    g_assert_cmpuint(marked, >=, 7);
    g_assert_cmpuint(rig_counter(rig, 2, IB_PC_XMT_DISCARDS_F), ==, 0);
    rig_check_traffic(rig, 2);
    rig_stop(rig);
}

static void test_lifetime(void)
{
    const Packet *stuck = PACKET(.dlid = 2, .payload_bytes = 4096);
    Rig *rig = rig_start_active(4, "");

    flood(rig->hosts[3], stuck);
    rig_check_delivery(rig, 3, 4);
    g_assert_cmpuint(rig_counter(rig, 2, IB_PC_XMT_DISCARDS_F), >, 0);

    /* The lane works again once its host takes packets. */
    peer_discard(rig->hosts[2]);
    rig_check_delivery(rig, 3, 2);
    rig_check_traffic(rig, 2);
    rig_stop(rig);
}

static void test_trap_until_repressed(void)
{
    Rig *rig = rig_start_active(2, "");
    Cable *manager = &rig->hosts[1]->cable;
    uint8_t mad[IB_MAD_SIZE];
    RingPacket trap;

    peer_disconnect(rig->hosts[2]);
    for (unsigned times = 0; times < 2; times++) {
        WAIT_FOR(cable_peek(manager, CABLE_LANE_VL15, &trap));
        memcpy(mad, trap.data + trap.length - sizeof(mad), sizeof(mad));
        cable_pop(manager, CABLE_LANE_VL15, &trap);
        g_assert_cmpuint(mad_get_field(mad, IB_SMP_DATA_OFFS,
                                       IB_NOTICE_TRAP_NUMBER_F), ==,
                         TRAP_LINK_CHANGED);
    }
    mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_TRAP_REPRESS);
    rig_exchange(rig, SWITCH_LID, mad, sizeof(mad), NULL);
    rig_smp(rig, PATH(), IB_MAD_METHOD_GET, IB_ATTR_SWITCH_INFO, 0, mad);
    g_assert_true(mad_get_field(mad, 0, IB_SW_STATE_CHANGE_F));
    g_usleep(G_USEC_PER_SEC);
    peer_expect_nothing(rig->hosts[1]);
    g_assert_cmpuint(rig_counter(rig, 2, IB_PC_LINK_DOWNED_F), ==, 1);

    rig_link(rig, 2);
    rig_check_return(rig, 2);
    rig_stop(rig);
}

static unsigned sample_status(Rig *rig, unsigned attribute, uint8_t *result)
{
    rig_pma(rig, IB_MAD_METHOD_GET, attribute, result);
    return lduw_be_p(result + 2);
}

static void test_samples(void)
{
    enum { DONE, RUNNING = 2, RCV_DATA = 2, RCV_PACKETS = 4, TAG = 7 };
    uint8_t data[IB_PC_DATA_SZ] = { 0, 2 };
    Rig *rig = rig_start_active(3, "");

    rig_check_delivery(rig, 2, 3);
    mad_set_field(data, 0, IB_PSC_SAMPLE_INTVL_F, 2 * G_USEC_PER_SEC);
    mad_set_field(data, 0, IB_PSC_TAG_F, TAG);
    mad_set_field(data, 0, IB_PSC_COUNTER_SEL0_F, RCV_PACKETS);
    mad_set_field(data, 0, IB_PSC_COUNTER_SEL1_F, RCV_DATA);
    rig_pma(rig, IB_MAD_METHOD_SET, IB_GSI_PORT_SAMPLES_CONTROL, data);
    WAIT_FOR(sample_status(rig, IB_GSI_PORT_SAMPLES_RESULT, data) == RUNNING);
    rig_check_delivery(rig, 2, 3);
    WAIT_FOR(sample_status(rig, IB_GSI_PORT_SAMPLES_RESULT, data) == DONE);
    g_assert_cmpuint(lduw_be_p(data), ==, TAG);
    g_assert_cmpuint(ldl_be_p(data + 4), ==, 1);
    g_assert_cmpuint(ldl_be_p(data + 8), ==, DELIVERY_DWORDS);
    rig_check_delivery(rig, 2, 3);
    sample_status(rig, SAMPLES_RESULT_EXTENDED, data);
    g_assert_cmpuint(ldq_be_p(data + 16), ==, DELIVERY_DWORDS);
    rig_stop(rig);
}

static void test_faults(void)
{
    const Packet *packet = PACKET(.dlid = 3);
    Rig *rig = rig_start_active(3, "");
    Link *link = &rig->hosts[3]->cable.link;
    RingPacket arrived;

    rig_fault(rig, "switch:3 DROP count=1");
    rig_fault(rig, "switch:3 corrupt count=1");
    peer_send(rig->hosts[2], packet);
    peer_send(rig->hosts[2], packet);
    WAIT_FOR(cable_peek(&rig->hosts[3]->cable, 0, &arrived));
    g_assert_cmphex(arrived.flags, ==, PACKET_BAD_ICRC);
    cable_pop(&rig->hosts[3]->cable, 0, &arrived);

    rig_fault(rig, "switch:3 egress-hold");
    peer_send(rig->hosts[2], packet);
    WAIT_FOR(rig_counter(rig, 3, IB_PC_XMT_WAIT_F));
    rig_fault(rig, "switch:3 egress-release");
    peer_expect(rig->hosts[3], packet);

    rig_fault(rig, "switch:3 cable-pull");
    WAIT_FOR(!link_is_up(link));
    peer_poll(rig->hosts[3]);
    rig_check_delivery(rig, 1, 2);
    g_assert_false(link_is_up(link));
    rig_fault(rig, "switch:3 cable-plug");
    rig_check_return(rig, 3);
    rig_stop(rig);
}

/* As people save it: with a BOM and CRLF, and in any case */
static const char triangle[] =
    "\xef\xbb\xbf# Three switches\r\n\r\n"
    "switchguid=0xa(a)\r\nSwitch\t3 \"a\"\t# \"First one\" base port 0\r\n"
    "[1]\t\"h1\"[1](1)\r\n[2] \"b\"[1]\r\n"
    "SWITCH 3 \"b\"\r\n[2] \"c\"[1]\r\n"
    "switch 3 \"c\"\r\n[2] \"a\"[3]\r\n"
    "Hca 1 \"h1\"\r\nCa 1 \"h2\"\r\n  [1](2) \"b\"[3] # lid 2";

static void test_fabric_with_a_loop(void)
{
    enum { LOOPING = 9 };
    const uint8_t *paths[] = { PATH(), PATH(2), PATH(3) };
    const uint8_t tables[][IB_SMP_DATA_SIZE] = {
        { [1] = 1, [2] = 2, [LOOPING] = 2 },
        { [1] = 1, [2] = 3, [LOOPING] = 2 },
        { [LOOPING] = 2 },
    };
    const Packet *to_all = PACKET(.dlid = MULTICAST_LID);
    Rig *rig = rig_start(WIRE_FABRIC_INFINIBAND, "", triangle);
    uint8_t data[IB_SMP_DATA_SIZE] = {};

    rig_link(rig, 1);
    rig_link(rig, 2);
    rig_smp(rig, PATH(2, 2, 2), IB_MAD_METHOD_GET, IB_ATTR_NODE_DESC, 0, data);
    g_assert_cmpstr((char *)data, ==, "First one");
    for (unsigned i = 0; i < ARRAY_SIZE(paths); i++) {
        for (unsigned port = 1; port <= (i == 2 ? 2 : 3); port++) {
            rig_activate(rig, paths[i], port);
        }
        rig_route(rig, paths[i], SWITCH_LID + i, tables[i]);
    }
    peer_send(rig->hosts[1], PACKET(.dlid = LOOPING));
    rig_check_delivery(rig, 1, 2);
    rig_check_delivery(rig, 2, 1);
    g_assert_cmpuint(rig_counter(rig, 3, IB_PC_ERR_SWITCH_REL_F), ==, 1);

    /* A group that has every port reaches the other host once. */
    for (unsigned i = 0; i < ARRAY_SIZE(paths); i++) {
        rig_smp(rig, paths[i], IB_MAD_METHOD_SET, IB_ATTR_MULTICASTFORWTBL, 0,
                (uint8_t[IB_SMP_DATA_SIZE]) { [3] = UINT8_MAX });
    }
    peer_send(rig->hosts[1], to_all);
    peer_expect(rig->hosts[2], to_all);
    rig_check_delivery(rig, 1, 2);
    rig_stop(rig);
}

/* Wireshark takes a packet's format from an RHF, which a switch makes up. */
static void test_omni_path_capture(void)
{
    const Packet *plain = PACKET(.payload_bytes = 1000);
    const Packet *bypass = PACKET_BYPASS(.payload_bytes = 1000);
    int fd = anonymous_file("capture", 0);
    g_autofree char *path = anonymous_file_path(fd);
    g_autofree char *option = g_strconcat("--capture=", path, NULL);
    Rig *rig = rig_start(WIRE_FABRIC_OMNI_PATH, option, NULL);
    g_autoptr(GBytes) file = NULL;
    const uint8_t *next;

    peer_send(rig_link(rig, 1), plain);
    peer_send(rig->hosts[1], bypass);
    WAIT_FOR(lseek(fd, 0, SEEK_END) > plain->length + bypass->length);
    rig_stop(rig);

    file = read_file(path);
    next = capture_first_record(file);
    g_assert_cmphex(capture_check_record(&next, true, plain), ==,
                    FIELD_DP64(0, RHF, TYPE, HFI1_RCV_IB));
    g_assert_cmphex(capture_check_record(&next, true, bypass), ==,
                    FIELD_DP64(0, RHF, TYPE, HFI1_RCV_BYPASS));
    close(fd);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/forwarding/unicast", test_unicast);
    g_test_add_func("/forwarding/multicast", test_multicast);
    g_test_add_func("/forwarding/incast", test_incast);
    g_test_add_func("/forwarding/lifetime", test_lifetime);
    g_test_add_func("/forwarding/trap", test_trap_until_repressed);
    g_test_add_func("/forwarding/samples", test_samples);
    g_test_add_func("/forwarding/faults", test_faults);
    g_test_add_func("/forwarding/omni-path-capture", test_omni_path_capture);
    g_test_add_func("/forwarding/loop", test_fabric_with_a_loop);
    return g_test_run();
}
