/*
 * The HFI 100's SDMA engines, and their header generation (AHG).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

#define WHOLE (SDMA_FIRST | SDMA_LAST)

enum { ENGINE = 11, SLOT = HFI1_AHG_SLOTS - 1 };

static size_t staged_bytes(const Packet *packet)
{
    return HFI1_PBC_BYTES + packet->length;
}

static uint64_t stage(SdmaRing *ring, const Packet *packet)
{
    return sdma_stage(ring, hfi1_pbc(packet), packet);
}

static void test_every_engine(Hfi1 *hfi)
{
    for (unsigned i = 0; i < HFI1_SDMA_ENGINES; i++) {
        const Packet *packet = PACKET(.sc = i, .payload_bytes = i * 680);
        SdmaRing *ring = &hfi->sdma[i];

        hfi1_enable_interrupt(hfi, HFI1_IS_SDMA_IDLE + i);
        sdma_send(ring, packet);
        peer_expect(hfi->peer, packet);
        hfi1_expect_interrupt(hfi, HFI1_IS_SDMA_IDLE + i);
        g_assert_cmpuint(sdma_head(ring), ==, 1);
        g_assert_cmpuint(*ring->head, ==, 1);
        assert_csr(hfi, UNIT_CSR(SEND_DMA_DESC_FETCHED_CNT, i), 1);
    }
}

/* Scatters a packet in fragments of random length and alignment. */
static void queue_fragments(SdmaRing *ring, const Packet *packet,
                            unsigned fragments)
{
    Machine *machine = ring->hfi->machine;
    const uint8_t *from = machine->ram + stage(ring, packet);
    size_t left = staged_bytes(packet);
    uint8_t *to = machine_alloc(machine, left + fragments * BITS_PER_BYTE);

    for (unsigned i = 0; i < fragments; i++) {
        bool last = i == fragments - 1;
        size_t bytes = last ? left :
                       g_test_rand_int_range(1, left / (fragments - i) + 1);

        to += g_test_rand_int_range(1, BITS_PER_BYTE);
        memcpy(to, from, bytes);
        sdma_queue(ring, machine_address(machine, to), bytes,
                   (i ? 0 : SDMA_FIRST) | (last ? SDMA_LAST : 0), 0);
        from += bytes;
        to += bytes;
        left -= bytes;
    }
}

/* Long enough for the generation to wrap as well as the ring. */
static void test_fragments_and_wrap(Hfi1 *hfi)
{
    SdmaRing *ring = &hfi->sdma[ENGINE];

    for (unsigned count = 1; count <= HFI1_SDMA_MAX_PACKET_DESCS; count++) {
        const Packet *packet = PACKET(.payload_bytes = count * 156);

        queue_fragments(ring, packet, count);
        sdma_write_tail(ring);
        peer_expect(hfi->peer, packet);
        sdma_wait_idle(ring);
    }
    g_assert_cmpuint(*ring->head, ==, 0);
}

/* The model sends this in several turns, with no more help from the driver. */
static void test_long_batch(Hfi1 *hfi)
{
    SdmaRing ring = { ENGINE, .size = 2048 };
    const Packet *packet = PACKET();
    uint64_t data;

    sdma_start(hfi, &ring);
    data = stage(&ring, packet);
    while (ring.queued < ring.size - 1) {
        sdma_queue(&ring, data, staged_bytes(packet), WHOLE, 0);
    }
    sdma_write_tail(&ring);
    sdma_wait_idle(&ring);
    for (unsigned i = 0; i < ring.queued; i++) {
        peer_expect(hfi->peer, packet);
    }
}

static void test_waits_for_work(Hfi1 *hfi)
{
    const uint64_t ctrl = UNIT_CSR(SEND_DMA_CTRL, ENGINE);
    SdmaRing *ring = &hfi->sdma[ENGINE];
    const Packet *packet = PACKET();

    queue_fragments(ring, packet, 3);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_TAIL, ENGINE), 2);
    hfi1_write(hfi, ctrl, 0);
    sdma_write_tail(ring);
    peer_expect_nothing(hfi->peer);
    g_assert_cmpuint(sdma_head(ring), ==, 0);
    hfi1_write(hfi, ctrl, R_SEND_DMA_CTRL_ENABLE_MASK);
    peer_expect(hfi->peer, packet);

    /* The driver can start it again from this state too. */
    sdma_start(hfi, ring);
    g_assert_cmpuint(sdma_head(ring), ==, 0);
}

static void send_with_requests(SdmaRing *ring, uint64_t requests)
{
    const Packet *packet = PACKET();

    sdma_queue(ring, stage(ring, packet), staged_bytes(packet), WHOLE,
               requests);
    sdma_write_tail(ring);
    peer_expect(ring->hfi->peer, packet);
}

static void test_interrupts(Hfi1 *hfi)
{
    const unsigned done = HFI1_IS_SDMA + ENGINE;
    const unsigned progress = HFI1_IS_SDMA_PROGRESS + ENGINE;
    const unsigned idle = HFI1_IS_SDMA_IDLE + ENGINE;
    SdmaRing *ring = &hfi->sdma[ENGINE];

    hfi1_enable_interrupt(hfi, done);
    hfi1_enable_interrupt(hfi, progress);
    hfi1_enable_interrupt(hfi, idle);
    send_with_requests(ring, 0);
    hfi1_expect_interrupt(hfi, idle);
    hfi1_expect_no_interrupt(hfi, idle);
    hfi1_expect_no_interrupt(hfi, done);
    hfi1_expect_no_interrupt(hfi, progress);

    /* With no idle count there is no idle interrupt. */
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_RELOAD_CNT, ENGINE), 0);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_DESC_CNT, ENGINE), 2);
    send_with_requests(ring, R_SDMA_DESC1_INTERRUPT_MASK);
    hfi1_expect_interrupt(hfi, done);
    hfi1_expect_no_interrupt(hfi, progress);
    send_with_requests(ring, 0);
    hfi1_expect_interrupt(hfi, progress);
    hfi1_expect_no_interrupt(hfi, idle);

    hfi1_write(hfi, UNIT_CSR(SEND_DMA_CTRL, ENGINE),
               R_SEND_DMA_CTRL_ENABLE_MASK);
    send_with_requests(ring, R_SDMA_DESC1_INTERRUPT_MASK);
    hfi1_expect_no_interrupt(hfi, done);
}

/* However a burst's interrupts are merged, its end must bring one. */
static void test_idle_after_bursts(Hfi1 *hfi)
{
    enum { RC_WRITE_MIDDLE = 0x07 };
    const unsigned idle = HFI1_IS_SDMA_IDLE + ENGINE;
    SdmaRing *ring = &hfi->sdma[ENGINE];

    for (unsigned burst = 1; burst <= 8; burst++) {
        const Packet *packet = PACKET(
            .opcode = burst % 2 ? RC_WRITE_MIDDLE : RC_SEND_ONLY,
            .payload_bytes = 4096);

        for (unsigned i = 0; i < burst * 4; i++) {
            hfi1_enable_interrupt(hfi, idle);
            sdma_send(ring, packet);
        }
        hfi1_expect_interrupt(hfi, idle);
        for (unsigned i = 0; i < burst * 4; i++) {
            peer_expect(hfi->peer, packet);
        }
    }
}

/* Expects what is queued to halt the engine, after one good descriptor. */
static void check_halt(SdmaRing *ring, uint64_t error, const char *message)
{
    sdma_write_tail(ring);
    machine_expect_log(ring->hfi->machine, message);
    if (error == R_SDMA_ERR_MEM_READ_MASK) {
        machine_expect_log(ring->hfi->machine, "*cannot be read");
    }
    sdma_send(ring, PACKET());
    peer_expect_nothing(ring->hfi->peer);
    g_assert_cmpuint(sdma_head(ring), ==, 1);
    sdma_expect_halt(ring, error);
    send_with_requests(ring, 0);
}

static void test_halts(Hfi1 *hfi)
{
    SdmaRing *ring = &hfi->sdma[ENGINE];
    const Packet *packet = PACKET(.payload_bytes = TEST_MTU);
    uint64_t data = stage(ring, packet);
    size_t bytes = staged_bytes(packet);

    send_with_requests(ring, 0);
    sdma_queue(ring, data, bytes - 1, WHOLE, 0);
    check_halt(ring, R_SDMA_ERR_WRONG_DW_MASK, "hfi0: SDMA engine 11: *dwords");
    sdma_queue(ring, data, bytes - sizeof(uint32_t), WHOLE, 0);
    check_halt(ring, R_SDMA_ERR_LENGTH_MISMATCH_MASK, "*PBC says");
    sdma_queue(ring, data, 0, WHOLE, 0);
    check_halt(ring, R_SDMA_ERR_LENGTH_MISMATCH_MASK, "*PBC says");
    sdma_queue(ring, data, bytes, WHOLE, IN_FIELD(SDMA_DESC1, GENERATION, 1));
    check_halt(ring, R_SDMA_ERR_GEN_MISMATCH_MASK, "*generation*");
    sdma_queue(ring, data, bytes, SDMA_LAST, 0);
    check_halt(ring, R_SDMA_ERR_FIRST_DESC_MASK, "*lacks the first flag");
    sdma_queue(ring, data, bytes, SDMA_FIRST, 0);
    sdma_queue(ring, data, 0, WHOLE, 0);
    check_halt(ring, R_SDMA_ERR_FIRST_DESC_MASK, "*within another");
    sdma_queue(ring, data, bytes, SDMA_FIRST, 0);
    sdma_queue(ring, data, bytes, SDMA_LAST, 0);
    check_halt(ring, R_SDMA_ERR_TOO_LONG_MASK, "*too long");
    queue_fragments(ring, packet, HFI1_SDMA_MAX_PACKET_DESCS + 1);
    check_halt(ring, R_SDMA_ERR_DESC_OVERFLOW_MASK, "*too many descriptors");
    for (unsigned i = 0; i <= HFI1_SDMA_MAX_PACKET_DESCS; i++) {
        sdma_queue(ring, data, 0, i ? 0 : SDMA_FIRST, 0);
    }
    check_halt(ring, R_SDMA_ERR_DESC_OVERFLOW_MASK, "*too many descriptors");
    sdma_queue(ring, R_SDMA_DESC0_ADDRESS_MASK, bytes, WHOLE, 0);
    check_halt(ring, R_SDMA_ERR_MEM_READ_MASK, "*DMA read*failed");
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_TAIL, ENGINE), SDMA_RING_SIZE);
    machine_expect_log(hfi->machine, "*beyond the ring");
    sdma_expect_halt(ring, R_SDMA_ERR_TAIL_OUT_OF_BOUNDS_MASK);
}

static uint64_t ahg_control(Hfi1AhgMode mode, size_t header_bytes)
{
    return IN_FIELD(SDMA_DESC1, AHG_MODE, mode) |
           IN_FIELD(SDMA_DESC1, AHG_SLOT, SLOT) |
           IN_FIELD(SDMA_DESC1, AHG_DWS, header_bytes / sizeof(uint32_t));
}

static uint64_t ahg_update(unsigned dword, unsigned start, unsigned width,
                           uint16_t value)
{
    return R_AHG_UPDATE_ENABLE_MASK | IN_FIELD(AHG_UPDATE, DWORD, dword) |
           IN_FIELD(AHG_UPDATE, START, start) |
           IN_FIELD(AHG_UPDATE, WIDTH, width) | value;
}

/* Edits @packet at random, and returns the update that does the same. */
static uint64_t edit_header(Packet *packet, unsigned dword)
{
    uint8_t *bytes = packet->bytes + dword * sizeof(uint32_t) - HFI1_PBC_BYTES;
    unsigned width = dword % 2 ? 16 : g_test_rand_int_range(1, 16);
    unsigned start = g_test_rand_int_range(0, 32 - width + 1);
    uint16_t value = g_test_rand_int();

    stl_le_p(bytes, deposit32(ldl_le_p(bytes), start, width, value));
    return ahg_update(dword, start, width, value);
}

static void test_header_generation(Hfi1 *hfi)
{
    const size_t header = HFI1_AHG_HEADER_BYTES;
    SdmaRing *ring = &hfi->sdma[ENGINE];
    const Packet *original = PACKET_KDETH(1, 0);
    uint64_t data = stage(ring, original);
    size_t payload = original->payload_bytes;

    sdma_queue(ring, data, header, SDMA_FIRST, ahg_control(HFI1_AHG_COPY, 0));
    sdma_queue(ring, data + header, payload, SDMA_LAST, 0);
    sdma_write_tail(ring);
    peer_expect(hfi->peer, original);
    memset(hfi->machine->ram + data, 0, header);

    /* Each packet starts from the saved header, not from the last edit. */
    for (unsigned i = 0; i < SDMA_RING_SIZE; i++) {
        unsigned extra = i % 3, dword = header / sizeof(uint32_t);
        Packet edited = *original;

        sdma_queue(ring, 0, 0, SDMA_FIRST,
                   ahg_control(HFI1_AHG_UPDATE1 + extra, header) |
                   edit_header(&edited, --dword) << 32);
        while (extra--) {
            uint32_t updates[4];

            for (size_t u = 0; u < ARRAY_SIZE(updates); u++) {
                updates[u] = u == i % 8 ? ~R_AHG_UPDATE_ENABLE_MASK :
                             edit_header(&edited, --dword);
            }
            sdma_queue_raw(ring, ldq_le_p(updates), ldq_le_p(updates + 2));
        }
        sdma_queue(ring, data + header, payload, SDMA_LAST, 0);
        sdma_write_tail(ring);
        peer_expect(hfi->peer, &edited);
    }
}

static void test_header_generation_halts(Hfi1 *hfi)
{
    const uint64_t short_header = ahg_control(HFI1_AHG_UPDATE1,
                                              4 * sizeof(uint32_t));
    SdmaRing *ring = &hfi->sdma[ENGINE];

    send_with_requests(ring, 0);
    sdma_queue(ring, 0, 0, WHOLE, ahg_control(HFI1_AHG_UPDATE9 + 1, 0));
    check_halt(ring, R_SDMA_ERR_HEADER_SELECT_MASK, "*mode is unknown");
    sdma_queue(ring, stage(ring, PACKET()), HFI1_AHG_HEADER_BYTES + 1, WHOLE,
               ahg_control(HFI1_AHG_COPY, 0));
    check_halt(ring, R_SDMA_ERR_HEADER_LENGTH_MASK, "*too long to save");
    sdma_queue(ring, 0, 0, WHOLE, short_header | ahg_update(4, 0, 8, 0) << 32);
    check_halt(ring, R_SDMA_ERR_HEADER_ADDRESS_MASK, "*outside the header");
    sdma_queue(ring, 0, 0, WHOLE, short_header | ahg_update(3, 25, 8, 0) << 32);
    check_halt(ring, R_SDMA_ERR_HEADER_ADDRESS_MASK, "*outside the header");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/sdma/every-engine", test_every_engine);
    hfi1_add_test("/sdma/fragments-and-wrap", test_fragments_and_wrap);
    hfi1_add_test("/sdma/long-batch", test_long_batch, NO_WAKE_UPS);
    hfi1_add_test("/sdma/waits-for-work", test_waits_for_work);
    hfi1_add_test("/sdma/interrupts", test_interrupts);
    hfi1_add_test("/sdma/idle-after-bursts", test_idle_after_bursts,
                  .transport = PEER_STREAM);
    hfi1_add_test("/sdma/halts", test_halts);
    hfi1_add_test("/sdma/header-generation", test_header_generation);
    hfi1_add_test("/sdma/header-generation-halts",
                  test_header_generation_halts);
    return g_test_run();
}
