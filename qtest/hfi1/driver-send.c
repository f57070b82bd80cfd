/*
 * The tests' HFI 100 driver: send contexts and SDMA engines.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { IDLE_CYCLES = 201 };

uint64_t hfi1_pbc(const Packet *packet)
{
    unsigned lane = sc_lane(packet->sc);
    bool is_kdeth = (packet->qpn & R_BTH_QP_KDETH_MASK) == KDETH_QP;

    return IN_FIELD(PBC, LENGTH_DWS,
                    (HFI1_PBC_BYTES + packet->length) / sizeof(uint32_t)) |
           IN_FIELD(PBC, VL, lane == CABLE_LANE_VL15 ? HFI1_VL15 : lane) |
           IN_FIELD(PBC, BYPASS, !!(packet->flags & PACKET_16B)) |
           IN_FIELD(PBC, SC4, !!(packet->flags & PACKET_SC4)) |
           IN_FIELD(PBC, INSERT_HCRC, is_kdeth ? 0 : HFI1_PBC_NO_HCRC);
}

static void put_packet(uint8_t *buffer, uint64_t pbc, const Packet *packet)
{
    stq_le_p(buffer, pbc);
    memcpy(buffer + HFI1_PBC_BYTES, packet->bytes, packet->length);
}

void pio_start(Hfi1 *hfi, SendContext *sc)
{
    uint64_t *credits = machine_alloc(hfi->machine, HFI1_CREDIT_SET_CONTEXTS *
                                                    sizeof(uint64_t));
    uint64_t ctrl = IN_FIELD(SEND_CTXT_CTRL, BASE, sc->base) |
                    IN_FIELD(SEND_CTXT_CTRL, DEPTH, sc->depth);
    unsigned i = sc->index;

    sc->hfi = hfi;
    sc->filled = 0;
    sc->credit = &credits[i % HFI1_CREDIT_SET_CONTEXTS];
    hfi1_write(hfi, UNIT_CSR(SEND_CTXT_CTRL, i), ctrl);
    hfi1_write(hfi, UNIT_CSR(SEND_CTXT_CREDIT_RETURN_ADDR, i),
               machine_address(hfi->machine, credits));
    hfi1_write(hfi, UNIT_CSR(SEND_CTXT_CREDIT_CTRL, i), sc->threshold);
    hfi1_write(hfi, UNIT_CSR(SEND_CTXT_ERR_CLEAR, i), UINT64_MAX);
    hfi1_write(hfi, UNIT_CSR(SEND_CTXT_ERR_MASK, i), UINT64_MAX);
    hfi1_enable_interrupt(hfi, HFI1_IS_SEND_CTXT_ERR + i);
    hfi1_write(hfi, A_SEND_PIO_INIT_CTXT, R_SEND_PIO_INIT_CTXT_SINGLE_MASK |
               IN_FIELD(SEND_PIO_INIT_CTXT, CONTEXT, i));
    hfi1_write(hfi, UNIT_CSR(SEND_CTXT_CTRL, i),
               ctrl | R_SEND_CTXT_CTRL_ENABLE_MASK);
}

uint64_t pio_address(const SendContext *sc, unsigned block, bool sop)
{
    return sc->hfi->slot.bar + HFI1_PIO + block * HFI1_PIO_BLOCK_BYTES +
           IN_FIELD(PIO_ADDR, CONTEXT, sc->index) +
           IN_FIELD(PIO_ADDR, SOP, sop);
}

unsigned pio_blocks(const Packet *packet)
{
    return DIV_ROUND_UP(HFI1_PBC_BYTES + packet->length, HFI1_PIO_BLOCK_BYTES);
}

void pio_write_block(SendContext *sc, unsigned start, uint64_t pbc,
                     const Packet *packet, unsigned block)
{
    uint8_t blocks[RING_MAX_PACKET + HFI1_PIO_BLOCK_BYTES] = {};

    put_packet(blocks, pbc, packet);
    /* QEMU splits this into 8-byte stores. */
    qtest_bufwrite(sc->hfi->machine->qts,
                   pio_address(sc, (start + block) % sc->depth, !block),
                   blocks + block * HFI1_PIO_BLOCK_BYTES, HFI1_PIO_BLOCK_BYTES);
}

void pio_send_with_pbc(SendContext *sc, uint64_t pbc, const Packet *packet)
{
    for (unsigned block = 0; block < pio_blocks(packet); block++) {
        pio_write_block(sc, sc->filled, pbc, packet, block);
    }
    sc->filled += pio_blocks(packet);
}

void pio_send(SendContext *sc, const Packet *packet)
{
    pio_send_with_pbc(sc, hfi1_pbc(packet), packet);
}

void pio_check_delivery(SendContext *sc, const Packet *packet)
{
    pio_send(sc, packet);
    peer_expect(sc->hfi->peer, packet);
}

void pio_expect_halt(SendContext *sc, uint64_t error)
{
    Hfi1 *hfi = sc->hfi;
    unsigned i = sc->index;

    hfi1_expect_interrupt(hfi, HFI1_IS_SEND_CTXT_ERR + i);
    assert_csr(hfi, UNIT_CSR(SEND_CTXT_ERR_STATUS, i), error);
    assert_csr(hfi, UNIT_CSR(SEND_CTXT_STATUS, i),
               R_SEND_CTXT_STATUS_HALTED_MASK);
    assert_csr(hfi, ARRAY_CSR(SEND_EGRESS_CTXT_STATUS, i),
               R_SEND_EGRESS_CTXT_STATUS_HALTED_MASK);
    g_assert_cmphex(*sc->credit & ~R_CREDIT_COUNTER_MASK, ==,
                    R_CREDIT_HALTED_MASK | R_CREDIT_DUE_TO_ERROR_MASK);
    pio_start(hfi, sc);
    assert_csr(hfi, UNIT_CSR(SEND_CTXT_STATUS, i), 0);
}

void sdma_enable(SdmaRing *ring)
{
    Hfi1 *hfi = ring->hfi;
    unsigned i = ring->index;

    ring->queued = 0;
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_LEN_GEN, i), ring->size);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_LEN_GEN, i),
               ring->size | R_SEND_DMA_LEN_GEN_CHECK_GENERATION_MASK);
    sdma_write_tail(ring);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_CTRL, i),
               R_SEND_DMA_CTRL_ENABLE_MASK | R_SEND_DMA_CTRL_INT_ENABLE_MASK);
}

static void sdma_expect_error(SdmaRing *ring, uint64_t error)
{
    Hfi1 *hfi = ring->hfi;
    unsigned i = ring->index;

    hfi1_expect_interrupt(hfi, HFI1_IS_SDMA_ENG_ERR + i);
    assert_csr(hfi, UNIT_CSR(SEND_DMA_ENG_ERR_STATUS, i), error);
    assert_field(hfi1_read(hfi, UNIT_CSR(SEND_DMA_STATUS, i)), SEND_DMA_STATUS,
                 HALTED, true);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_ENG_ERR_CLEAR, i), error);
}

static void sdma_clean_up(SdmaRing *ring)
{
    hfi1_write(ring->hfi, UNIT_CSR(SEND_DMA_CTRL, ring->index),
               R_SEND_DMA_CTRL_CLEANUP_MASK);
    assert_csr(ring->hfi, UNIT_CSR(SEND_DMA_STATUS, ring->index),
               R_SEND_DMA_STATUS_CLEANED_UP_MASK);
    sdma_enable(ring);
}

void sdma_start(Hfi1 *hfi, SdmaRing *ring)
{
    Machine *machine = hfi->machine;
    unsigned i = ring->index;

    ring->hfi = hfi;
    ring->size = ring->size ?: SDMA_RING_SIZE;
    ring->descriptors = machine_alloc(machine,
                                      ring->size * HFI1_SDMA_DESC_BYTES);
    ring->head = machine_alloc(machine, sizeof(*ring->head));
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_CTRL, i), 0);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_BASE_ADDR, i),
               machine_address(machine, ring->descriptors));
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_HEAD_ADDR, i),
               machine_address(machine, ring->head));
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_RELOAD_CNT, i), IDLE_CYCLES);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_ENG_ERR_MASK, i), UINT64_MAX);
    hfi1_enable_interrupt(hfi, HFI1_IS_SDMA_ENG_ERR + i);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_CTRL, i), R_SEND_DMA_CTRL_HALT_MASK);
    sdma_expect_error(ring, R_SDMA_ERR_HALT_MASK);
    sdma_clean_up(ring);
}

void sdma_expect_halt(SdmaRing *ring, uint64_t error)
{
    sdma_expect_error(ring, error);
    sdma_clean_up(ring);
}

uint64_t sdma_stage(SdmaRing *ring, uint64_t pbc, const Packet *packet)
{
    Machine *machine = ring->hfi->machine;
    uint8_t *buffer = machine_alloc(machine, HFI1_PBC_BYTES + packet->length);

    put_packet(buffer, pbc, packet);
    return machine_address(machine, buffer);
}

void sdma_queue_raw(SdmaRing *ring, uint64_t word0, uint64_t word1)
{
    uint64_t *descriptor = ring->descriptors[ring->queued++ % ring->size];

    descriptor[0] = word0;
    descriptor[1] = word1;
}

void sdma_queue(SdmaRing *ring, uint64_t address, size_t bytes, uint64_t flags,
                uint64_t word1)
{
    sdma_queue_raw(ring, address | IN_FIELD(SDMA_DESC0, BYTES, bytes) | flags,
                   word1 | IN_FIELD(SDMA_DESC1, GENERATION,
                                    ring->queued / ring->size));
}

void sdma_write_tail(SdmaRing *ring)
{
    hfi1_write(ring->hfi, UNIT_CSR(SEND_DMA_TAIL, ring->index),
               ring->queued % ring->size);
}

void sdma_send_with_pbc(SdmaRing *ring, uint64_t pbc, const Packet *packet)
{
    sdma_queue(ring, sdma_stage(ring, pbc, packet),
               HFI1_PBC_BYTES + packet->length, SDMA_FIRST | SDMA_LAST,
               R_SDMA_DESC1_HEAD_TO_HOST_MASK);
    sdma_write_tail(ring);
}

void sdma_send(SdmaRing *ring, const Packet *packet)
{
    sdma_send_with_pbc(ring, hfi1_pbc(packet), packet);
}

unsigned sdma_head(SdmaRing *ring)
{
    return hfi1_read(ring->hfi, UNIT_CSR(SEND_DMA_HEAD, ring->index));
}

void sdma_wait_idle(SdmaRing *ring)
{
    WAIT_FOR(sdma_head(ring) == ring->queued % ring->size);
}
