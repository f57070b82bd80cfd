/*
 * Saving the HFI 100 in the middle of its work, and loading it again.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "common/migration.h"
#include "hfi1/driver.h"

#define MARK 0x4d61726b65642121ull

/* The mock peer keeps its link while it finds the new QEMU. */
static void migrate(Hfi1 *hfi)
{
    machine_migrate(hfi->machine);
    peer_reconnect(hfi->peer);
}

static void check_link_carries_on(Hfi1 *hfi)
{
    hfi1_expect_no_interrupt(hfi, HFI1_IS_8051);
    g_assert_cmpint(hfi1_logical_state(hfi), ==, HFI1_PORT_ACTIVE);
    hfi1_check_traffic(hfi);
}

static void test_mid_send(Hfi1 *hfi)
{
    enum { HEADER = 32 };
    const Packet *by_pio = PACKET(.payload_bytes = 64);
    const Packet *by_sdma = PACKET(.sc = 1, .payload_bytes = TEST_MTU);
    const size_t rest = HFI1_PBC_BYTES + by_sdma->length - HEADER;
    SdmaRing *ring = &hfi->sdma[3];
    uint64_t data = sdma_stage(ring, hfi1_pbc(by_sdma), by_sdma);
    const Packet *stalled = PACKET(.sc = 2);
    SendContext *sc = &hfi->pio, other = { 0, sc->depth, sc->depth };

    /* Rings and generations are away from their start. */
    hfi1_check_traffic(hfi);
    for (unsigned i = 0; i <= SDMA_RING_SIZE; i++) {
        sdma_send(ring, by_pio);
        peer_expect(hfi->peer, by_pio);
    }
    pio_write_block(sc, sc->filled, hfi1_pbc(by_pio), by_pio, 0);
    pio_start(hfi, &other);
    hfi1_write(hfi, ARRAY_CSR(SEND_CM_CREDIT_VL, stalled->sc), 0);
    pio_send(&other, stalled);

    /* A saved header, and a packet that waits for credit and uses it. */
    sdma_queue(ring, data, HEADER, SDMA_FIRST,
               IN_FIELD(SDMA_DESC1, AHG_MODE, HFI1_AHG_COPY));
    sdma_queue(ring, data + HEADER, rest, SDMA_LAST, 0);
    sdma_write_tail(ring);
    peer_expect(hfi->peer, by_sdma);
    hfi1_write(hfi, ARRAY_CSR(SEND_CM_CREDIT_VL, by_sdma->sc), 0);
    sdma_queue(ring, 0, 0, SDMA_FIRST,
               IN_FIELD(SDMA_DESC1, AHG_MODE, HFI1_AHG_UPDATE1) |
               IN_FIELD(SDMA_DESC1, AHG_DWS, HEADER / sizeof(uint32_t)));
    sdma_queue(ring, data + HEADER, rest, SDMA_LAST, 0);
    sdma_write_tail(ring);

    migrate(hfi);
    peer_expect_nothing(hfi->peer);
    hfi1_link_activate(hfi);
    peer_expect(hfi->peer, stalled);
    peer_expect(hfi->peer, by_sdma);
    pio_write_block(sc, sc->filled, hfi1_pbc(by_pio), by_pio, 1);
    peer_expect(hfi->peer, by_pio);
    sc->filled += pio_blocks(by_pio);
    assert_field(*sc->credit, CREDIT, COUNTER, sc->filled);
    check_link_carries_on(hfi);
}

static void test_mid_i2c(Hfi1 *hfi)
{
    enum { PART = 168 };
    uint8_t part[4];

    qsfp_begin_read(hfi, PART);
    migrate(hfi);
    qsfp_finish_read(hfi, part, sizeof(part));
    g_assert_cmpmem(part, sizeof(part), "IQSF", sizeof(part));
    check_link_carries_on(hfi);
}

static void test_held_packets(Hfi1 *hfi)
{
    const Packet *held[] = { PACKET(), PACKET(.payload_bytes = TEST_MTU) };
    const Packet *later = PACKET();

    queue_fill(&hfi->verbs);
    peer_send(hfi->peer, held[0]);
    peer_send(hfi->peer, held[1]);
    settle();
    migrate(hfi);
    peer_send(hfi->peer, later);
    queue_expect_nothing(&hfi->verbs);
    queue_release(&hfi->verbs);
    queue_expect(&hfi->verbs, held[0]);
    queue_expect(&hfi->verbs, held[1]);
    queue_expect(&hfi->verbs, later);
    check_link_carries_on(hfi);
}

static void test_two_cards(void)
{
    Machine *machine = machine_start("-device hfi1,id=hfi0,bus=rp0,peer=hfi1 "
                                     "-device hfi1,id=hfi1,bus=rp1");
    const Packet *packet = PACKET(.payload_bytes = TEST_MTU);
    Hfi1 cards[2];
    uint64_t guid;

    for (unsigned i = 0; i < ARRAY_SIZE(cards); i++) {
        hfi1_attach(&cards[i], machine, i);
        hfi1_probe(&cards[i]);
    }
    hfi1_link_up_pair(&cards[0], &cards[1]);
    guid = hfi1_read(&cards[0], A_DC_DC8051_CFG_LOCAL_GUID);

    /* Some are delivered, some are on the cable and some are in the ring. */
    for (unsigned i = 0; i < SDMA_RING_SIZE; i++) {
        sdma_send(&cards[i % 2].sdma[1], packet);
    }
    machine_migrate(machine);
    for (unsigned i = 0; i < SDMA_RING_SIZE; i++) {
        queue_expect(&cards[i % 2].verbs, packet);
    }
    hfi1_check_traffic_to(&cards[0], &cards[1]);
    hfi1_check_traffic_to(&cards[1], &cards[0]);
    assert_csr(&cards[0], A_DC_DC8051_CFG_LOCAL_GUID, guid);
    machine_stop(machine);
}

static void test_loopback(Hfi1 *hfi)
{
    hfi1_write(hfi, A_DC_DC8051_CFG_MODE,
               R_DC8051_MODE_DISABLE_SELF_GUID_CHECK_MASK);
    hfi1_link_poll(hfi, R_LINK_MODE_SERDES_LOOPBACK_MASK);
    hfi1_link_finish(hfi);
    migrate(hfi);
    hfi1_check_traffic_to(hfi, hfi);
    hfi1_command(hfi, HFI1_CMD_SET_PHYSICAL_STATE, HFI1_PHYS_OFFLINE);
}

static void leave(Hfi1 *hfi)
{
    cable_leave(&hfi->peer->cable);
    hfi->peer->cable.link.changed = false;
    settle();
    hfi->peer->cable.peer_is_away = true;
    peer_disconnect(hfi->peer);
    settle();
}

static void test_peer_migrates(Hfi1 *hfi)
{
    QTestState *qts = hfi->machine->qts;
    const Packet *packet = PACKET();

    leave(hfi);
    pio_send(&hfi->pio, packet);
    qtest_clock_step(qts, 9 * NANOSECONDS_PER_SECOND);
    peer_connect(hfi->peer);
    peer_expect(hfi->peer, packet);
    check_link_carries_on(hfi);

    /* This time it stays away. */
    leave(hfi);
    qtest_clock_step(qts, 9 * NANOSECONDS_PER_SECOND);
    hfi1_expect_no_interrupt(hfi, HFI1_IS_8051);
    qtest_clock_step(qts, NANOSECONDS_PER_SECOND);
    hfi1_expect_link_down(hfi, HFI1_DOWN_SIGNAL_LOST);
    cable_forget_peer(&hfi->peer->cable);
    peer_connect(hfi->peer);
}

static void test_another_peer(Hfi1 *hfi)
{
    machine_migrate(hfi->machine);
    peer_disconnect(hfi->peer);
    cable_forget_peer(&hfi->peer->cable);
    peer_connect(hfi->peer);
    hfi1_expect_link_down(hfi, HFI1_DOWN_SIGNAL_LOST);
    hfi1_link_up(hfi);
}

static size_t find_word(GBytes *state, uint64_t word)
{
    cpu_to_be64s(&word);
    return state_find(state, &word, sizeof(word));
}

/* The GUID alone is in a register too. */
static size_t find_identity(GBytes *state, const Peer *peer)
{
    uint8_t start[sizeof(uint64_t) + sizeof(uint32_t)];

    stq_be_p(start, peer->identity.guid);
    stl_be_p(start + sizeof(uint64_t), peer->identity.node_type);
    return state_find(state, start, sizeof(start));
}

static void check_byte_refused(Hfi1 *hfi, GBytes *state, size_t offset,
                               uint8_t value, const char *message)
{
    g_autoptr(GBytes) damaged = state_with_byte(state, offset, value);

    machine_expect_refusal(hfi->machine, damaged, message);
}

/* Words that the test chose show where their neighbours are in the stream. */
static void plant_landmarks(Hfi1 *hfi)
{
    hfi1_write(hfi, A_SEND_CM_TIMER_CTRL, (uint32_t)MARK);
    hfi1_write(hfi, HFI1_RCV_ARRAY,
               R_RCV_ARRAY_WRITE_ENABLE_MASK | (uint32_t)(MARK + 1));
    peer_send_idle(hfi->peer, MARK + 2);
    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_SETUP,
               R_RAM_ACCESS_SETUP_CODE_MASK);
    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_CTRL,
               R_RAM_ACCESS_CTRL_ADDRESS_MASK | R_RAM_ACCESS_CTRL_WRITE_MASK);
    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_WR_DATA, bswap64(MARK + 3));
}

/* From a landmark's first byte */
enum {
    REGISTER_ADDRESS = -4, PACKET_LENGTH = -4, PHYSICAL_STATE = -12,
    LAST_SEQUENCE = -3, FIRST_PIO_HEAD = 8, PHASE = offsetof(LinkEnd, phase),
};

static void test_damaged(Hfi1 *hfi)
{
    const Packet *held = PACKET();
    g_autoptr(GBytes) state = NULL, cut = NULL;
    size_t reg, packet;

    queue_fill(&hfi->verbs);
    peer_send(hfi->peer, held);
    plant_landmarks(hfi);
    settle();
    state = machine_save(hfi->machine);
    reg = find_word(state, (uint32_t)MARK);
    packet = state_find(state, held->bytes, held->length);

    cut = g_bytes_new_from_bytes(state, 0, packet + 1);
    machine_expect_refusal(hfi->machine, cut, "*a saved packet is cut short*");
    check_byte_refused(hfi, state, packet + PACKET_LENGTH, 1, "*too long*");
    check_byte_refused(hfi, state, reg + REGISTER_ADDRESS, UINT8_MAX,
                       "*unknown register*");
    check_byte_refused(hfi, state, reg, 1,
                       "*impossible value*SEND_CM_TIMER_CTRL[0]");
    check_byte_refused(hfi, state, find_identity(state, hfi->peer) + PHASE, 1,
                       "*the link phase is known");
    check_byte_refused(hfi, state, find_word(state, MARK + 2) + PHYSICAL_STATE,
                       1, "*the physical state is known");
    check_byte_refused(hfi, state, find_word(state, MARK + 3) + FIRST_PIO_HEAD,
                       1, "*the head is in the ring");
    check_byte_refused(hfi, state,
                       find_word(state, (uint32_t)(MARK + 1)) + LAST_SEQUENCE,
                       HFI1_RHF_LAST_SEQUENCE + 1, "*sequence is at most 13");
    g_assert_true(machine_load(hfi->machine, state));
    machine_resume(hfi->machine);
    peer_reconnect(hfi->peer);
    queue_release(&hfi->verbs);
    queue_expect(&hfi->verbs, held);
}

static void test_saves_after_refusal(Hfi1 *hfi)
{
    uint64_t first_array_entry = cpu_to_be64((uint32_t)(MARK + 1));

    plant_landmarks(hfi);
    machine_fail_loadvm(hfi->machine, &first_array_entry,
                        sizeof(first_array_entry), LAST_SEQUENCE);
    machine_resume(hfi->machine);
    g_bytes_unref(machine_save(hfi->machine));
    machine_resume(hfi->machine);
}

static void check_fixture(Hfi1 *hfi, const char *name)
{
    g_autoptr(GBytes) state = read_fixture(name);

    hfi->peer->cable.peer_is_away = true;
    g_assert_true(machine_load(hfi->machine, state));
    machine_resume(hfi->machine);
    peer_reconnect(hfi->peer);
    assert_csr(hfi, A_CCE_SCRATCH, MARK);

    /* Its rings were wherever this driver put them at the time. */
    pio_start(hfi, &hfi->pio);
    sdma_start(hfi, &hfi->sdma[0]);
    queue_start(hfi, &hfi->verbs);
    hfi1_check_traffic(hfi);
}

/* Users keep snapshots, so these must load for ever. */
static void test_fixtures(Hfi1 *hfi)
{
    static const char *const fixtures[] = { "hfi1-v1.state.gz" };

    hfi1_write(hfi, A_CCE_SCRATCH, MARK);
    machine_write_fixture(hfi->machine);
    for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
        check_fixture(hfi, fixtures[i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/migration/mid-send", test_mid_send);
    hfi1_add_test("/migration/mid-i2c", test_mid_i2c);
    hfi1_add_test("/migration/held-packets/shared-memory", test_held_packets);
    hfi1_add_test("/migration/held-packets/stream", test_held_packets,
                  .transport = PEER_STREAM);
    g_test_add_func("/migration/two-cards", test_two_cards);
    hfi1_add_test("/migration/loopback", test_loopback, STAGE_PROBED,
                  .end = STAGE_PROBED);
    hfi1_add_test("/migration/peer-migrates", test_peer_migrates,
                  .end = STAGE_PROBED);
    hfi1_add_test("/migration/another-peer", test_another_peer);
    hfi1_add_test("/migration/damaged", test_damaged);
    hfi1_add_test("/migration/saves-after-refusal", test_saves_after_refusal,
                  .end = STAGE_POWERED);
    hfi1_add_test("/migration/fixtures", test_fixtures);
    return g_test_run();
}
