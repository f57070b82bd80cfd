/*
 * Omni-Path HFI 100: from SDMA descriptors to a packet, with automatic header
 * generation (AHG).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"

#define MAX_PACKET_BYTES (R_PBC_LENGTH_DWS_MASK * sizeof(uint32_t))

QEMU_BUILD_BUG_ON(MAX_PACKET_BYTES > sizeof_field(Hfi1State, assembly));

typedef struct Fetch {
    Hfi1State *s;
    Hfi1SdmaEngine *engine;
    Hfi1SdmaPacket *packet;
    uint32_t ring_size;
    size_t length;          /* gathered so far */
    uint64_t descriptor[2];
} Fetch;

static bool fail(Fetch *fetch, uint64_t error, const char *cause)
{
    fetch->packet->error = error;
    fetch->packet->cause = cause;
    return false;
}

static bool read_descriptor(Fetch *fetch)
{
    const Hfi1SdmaPacket *packet = fetch->packet;

    if (packet->head == fetch->engine->tail) {
        return false;
    }
    if (packet->descriptors == HFI1_SDMA_MAX_PACKET_DESCS) {
        return fail(fetch, R_SDMA_ERR_DESC_OVERFLOW_MASK,
                    "the packet has too many descriptors");
    }
    if (!hfi_dma_read(&fetch->s->card.dma, "SEND_DMA_BASE_ADDR",
                      fetch->engine->base_addr +
                      (dma_addr_t)packet->head * HFI1_SDMA_DESC_BYTES,
                      fetch->descriptor, sizeof(fetch->descriptor))) {
        return fail(fetch, R_SDMA_ERR_MEM_READ_MASK, "it cannot be read");
    }
    le64_to_cpus(&fetch->descriptor[0]);
    le64_to_cpus(&fetch->descriptor[1]);
    return true;
}

static void step(Fetch *fetch)
{
    Hfi1SdmaPacket *packet = fetch->packet;

    packet->descriptors++;
    if (++packet->head == fetch->ring_size) {
        packet->head = 0;
        packet->generation++;
    }
}

static bool check_descriptor(Fetch *fetch)
{
    const Hfi1SdmaPacket *packet = fetch->packet;
    bool is_first = fetch->descriptor[0] & R_SDMA_DESC0_FIRST_MASK;

    if ((fetch->engine->len_gen & R_SEND_DMA_LEN_GEN_CHECK_GENERATION_MASK) &&
        FIELD_EX64(fetch->descriptor[1], SDMA_DESC1, GENERATION) !=
        extract32(packet->generation, 0, R_SDMA_DESC1_GENERATION_LENGTH)) {
        return fail(fetch, R_SDMA_ERR_GEN_MISMATCH_MASK,
                    "its generation is stale");
    }
    if (is_first != !packet->descriptors) {
        return fail(fetch, R_SDMA_ERR_FIRST_DESC_MASK, is_first ?
                    "it starts a packet within another" :
                    "it lacks the first flag");
    }
    return true;
}

static bool gather(Fetch *fetch)
{
    size_t bytes = FIELD_EX64(fetch->descriptor[0], SDMA_DESC0, BYTES);

    if (fetch->length + bytes > MAX_PACKET_BYTES) {
        return fail(fetch, R_SDMA_ERR_TOO_LONG_MASK, "the packet is too long");
    }
    if (!hfi_dma_read(&fetch->s->card.dma, "SDMA descriptor",
                      FIELD_EX64(fetch->descriptor[0], SDMA_DESC0, ADDRESS),
                      fetch->s->assembly + fetch->length, bytes)) {
        return fail(fetch, R_SDMA_ERR_MEM_READ_MASK, "its data cannot be read");
    }
    fetch->length += bytes;
    step(fetch);
    return true;
}

static uint8_t *header_slot(const Fetch *fetch)
{
    return fetch->engine->headers[FIELD_EX64(fetch->descriptor[1], SDMA_DESC1,
                                             AHG_SLOT)];
}

static bool gather_and_save_header(Fetch *fetch)
{
    if (FIELD_EX64(fetch->descriptor[0], SDMA_DESC0, BYTES) >
        HFI1_AHG_HEADER_BYTES) {
        return fail(fetch, R_SDMA_ERR_HEADER_LENGTH_MASK,
                    "its header is too long to save");
    }
    if (!gather(fetch)) {
        return false;
    }
    memcpy(header_slot(fetch), fetch->s->assembly, fetch->length);
    return true;
}

static bool apply_update(Fetch *fetch, uint32_t update)
{
    size_t offset = FIELD_EX32(update, AHG_UPDATE, DWORD) * sizeof(uint32_t);
    unsigned start = FIELD_EX32(update, AHG_UPDATE, START);
    unsigned width = FIELD_EX32(update, AHG_UPDATE, WIDTH) ?:
                     R_AHG_UPDATE_VALUE_LENGTH;
    uint8_t *dword = fetch->s->assembly + offset;

    if (!(update & R_AHG_UPDATE_ENABLE_MASK)) {
        return true;
    }
    if (offset >= fetch->length || start + width > 32) {
        return fail(fetch, R_SDMA_ERR_HEADER_ADDRESS_MASK,
                    "an update falls outside the header");
    }
    stl_le_p(dword, deposit32(ldl_le_p(dword), start, width, update));
    return true;
}

static bool apply_two_updates(Fetch *fetch, uint64_t updates)
{
    return apply_update(fetch, updates) && apply_update(fetch, updates >> 32);
}

static bool generate_header(Fetch *fetch, unsigned update_descriptors)
{
    uint64_t control = fetch->descriptor[1];

    fetch->packet->generated_header = true;
    fetch->length = FIELD_EX64(control, SDMA_DESC1, AHG_DWS) *
                    sizeof(uint32_t) ?: HFI1_AHG_HEADER_BYTES;
    memcpy(fetch->s->assembly, header_slot(fetch), fetch->length);
    if (!apply_update(fetch, FIELD_EX64(control, SDMA_DESC1, AHG_UPDATE))) {
        return false;
    }
    step(fetch);
    while (update_descriptors--) {
        if (!read_descriptor(fetch) ||
            !apply_two_updates(fetch, fetch->descriptor[0]) ||
            !apply_two_updates(fetch, fetch->descriptor[1])) {
            return false;
        }
        step(fetch);
    }
    return true;
}

static bool start_packet(Fetch *fetch)
{
    unsigned mode = FIELD_EX64(fetch->descriptor[1], SDMA_DESC1, AHG_MODE);

    switch (mode) {
    case HFI1_AHG_NONE:
        return gather(fetch);
    case HFI1_AHG_COPY:
        return gather_and_save_header(fetch);
    case HFI1_AHG_UPDATE1 ... HFI1_AHG_UPDATE9:
        return generate_header(fetch, mode - HFI1_AHG_UPDATE1);
    default:
        return fail(fetch, R_SDMA_ERR_HEADER_SELECT_MASK,
                    "its header mode is unknown");
    }
}

static bool check_length(Fetch *fetch)
{
    if (fetch->length % sizeof(uint32_t)) {
        return fail(fetch, R_SDMA_ERR_WRONG_DW_MASK,
                    "the packet before it is not a whole number of dwords");
    }
    if (fetch->length < HFI1_PBC_BYTES ||
        fetch->length / sizeof(uint32_t) !=
        FIELD_EX64(ldq_le_p(fetch->s->assembly), PBC, LENGTH_DWS)) {
        return fail(fetch, R_SDMA_ERR_LENGTH_MISMATCH_MASK,
                    "the packet before it is not as long as its PBC says");
    }
    return true;
}

bool hfi1_sdma_fetch(Hfi1State *s, Hfi1SdmaEngine *engine,
                     Hfi1SdmaPacket *packet)
{
    Fetch fetch = {
        s, engine, packet, engine->len_gen & R_SEND_DMA_LEN_GEN_LENGTH_MASK,
    };
    bool is_last = false;

    *packet = (Hfi1SdmaPacket) { engine->head, engine->generation };
    if (engine->tail >= fetch.ring_size || engine->head >= fetch.ring_size) {
        return fail(&fetch, R_SDMA_ERR_TAIL_OUT_OF_BOUNDS_MASK,
                    "SEND_DMA_TAIL or SEND_DMA_HEAD is beyond the ring");
    }
    while (!is_last) {
        if (!read_descriptor(&fetch) || !check_descriptor(&fetch)) {
            return false;
        }
        is_last = fetch.descriptor[0] & R_SDMA_DESC0_LAST_MASK;
        packet->requests |= fetch.descriptor[1];
        if (!(packet->descriptors ? gather(&fetch) : start_packet(&fetch))) {
            return false;
        }
    }
    return check_length(&fetch);
}
