/*
 * Omni-Path HFI 100: the SDMA engines' states, progress and interrupts.
 *
 * An engine keeps nothing of a packet between calls. One that stalls is
 * fetched again, so the head moves only for packets that have left.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

#define SDMA_MEMORY_BYTES 401408

/* How many packets an engine sends before the rest of QEMU has a turn. */
#define PACKET_BUDGET 256

void hfi1_sdma_halt(Hfi1State *s, unsigned index, uint64_t error)
{
    Hfi1SdmaEngine *engine = &s->sdma.engines[index];

    trace_hfi1_sdma_halt(hfi_name(s), index, error);
    engine->status = R_SEND_DMA_STATUS_HALTED_MASK;
    hfi1_error(s, &engine->errors, HFI1_IS_SDMA_ENG_ERR + index, error);
}

static void interrupt(Hfi1State *s, unsigned index, unsigned first_source)
{
    if (s->sdma.engines[index].ctrl & R_SEND_DMA_CTRL_INT_ENABLE_MASK) {
        hfi1_interrupt(s, first_source + index);
    }
}

static void retire(Hfi1State *s, unsigned index, const Hfi1SdmaPacket *packet)
{
    Hfi1SdmaEngine *engine = &s->sdma.engines[index];

    s->card.statistics[HFI1_STAT_SDMA_PACKETS]++;
    s->card.statistics[HFI1_STAT_SDMA_WRAPS] += packet->head < engine->head;
    s->card.statistics[HFI1_STAT_AHG_PACKETS] += packet->generated_header;
    engine->head = packet->head;
    engine->generation = packet->generation;
    hfi1_count32(&engine->fetched_cnt, packet->descriptors);
    engine->unreported += packet->descriptors;
}

static void interrupt_for_progress(Hfi1State *s, unsigned index)
{
    Hfi1SdmaEngine *engine = &s->sdma.engines[index];

    if (engine->desc_cnt && engine->unreported >= engine->desc_cnt) {
        engine->unreported = 0;
        interrupt(s, index, HFI1_IS_SDMA_PROGRESS);
    }
}

/* Returns whether a packet left the ring. */
static bool send_one(Hfi1State *s, unsigned index, uint64_t *requests)
{
    Hfi1SdmaEngine *engine = &s->sdma.engines[index];
    Hfi1SdmaPacket packet;
    Hfi1EgressResult result;

    if (!hfi1_sdma_fetch(s, engine, &packet)) {
        if (packet.error && !s->card.dma.failure_was_injected) {
            hfi_guest_error(s, "SDMA engine %u: descriptor %u: %s", index,
                            packet.head, packet.cause);
        }
        if (packet.error) {
            hfi1_sdma_halt(s, index, packet.error);
        }
        return false;
    }
    result = hfi1_egress(s, &(Hfi1Sender) { "SDMA engine", index,
                                            &engine->checks }, s->assembly);
    if (result == HFI1_EGRESS_STALLED) {
        s->sdma.stalled |= BIT(index);
        return false;
    }
    if (result == HFI1_EGRESS_DISALLOWED) {
        hfi1_error(s, &s->egress.errors, HFI1_IS_EGRESS_ERR,
                   BIT(R_SEND_EGRESS_ERR_STATUS_SDMA_DISALLOWED_SHIFT + index));
    }
    retire(s, index, &packet);
    *requests |= packet.requests;
    return true;
}

static void report_progress(Hfi1State *s, unsigned index, uint64_t requests)
{
    Hfi1SdmaEngine *engine = &s->sdma.engines[index];
    bool is_idle = engine->head == engine->tail && engine->reload_cnt;

    trace_hfi1_sdma_progress(hfi_name(s), index, engine->head, engine->tail);
    if (requests & R_SDMA_DESC1_HEAD_TO_HOST_MASK) {
        hfi_dma_write_le64(&s->card.dma, "SEND_DMA_HEAD_ADDR",
                           engine->head_addr, engine->head);
    }
    if (requests & R_SDMA_DESC1_INTERRUPT_MASK) {
        interrupt(s, index, HFI1_IS_SDMA);
    }
    if (!is_idle || !hfi_pacer_is_streaming(&s->card.pacer)) {
        interrupt_for_progress(s, index);
    }
    if (is_idle) {
        hfi_pacer_idle(&s->card.pacer, index);
    }
}

void hfi1_sdma_report_idle(DeviceState *device, unsigned index)
{
    Hfi1State *s = hfi1_of(device);

    interrupt_for_progress(s, index);
    interrupt(s, index, HFI1_IS_SDMA_IDLE);
}

static void run(Hfi1State *s, unsigned index)
{
    Hfi1SdmaEngine *engine = &s->sdma.engines[index];
    uint64_t requests = 0;
    unsigned sent = 0;

    if (!(engine->ctrl & R_SEND_DMA_CTRL_ENABLE_MASK) ||
        (engine->status & R_SEND_DMA_STATUS_HALTED_MASK) || hfi1_is_frozen(s)) {
        return;
    }
    if (!hfi_dma_enabled(&s->card.pci)) {
        s->sdma.stalled |= BIT(index);
        return;
    }
    while (engine->head != engine->tail && send_one(s, index, &requests)) {
        if (++sent == PACKET_BUDGET) {
            s->sdma.stalled |= BIT(index);
            hfi_port_kick(&s->card.port);
            break;
        }
    }
    if (sent) {
        report_progress(s, index, requests);
    }
}

void hfi1_sdma_resume(Hfi1State *s)
{
    unsigned stalled = s->sdma.stalled;
    unsigned first = s->sdma.first_to_resume;

    s->sdma.stalled = 0;
    for (unsigned i = 0; stalled && i < HFI1_SDMA_ENGINES; i++) {
        unsigned index = (first + i) % HFI1_SDMA_ENGINES;
        uint64_t head = s->sdma.engines[index].head;

        if (stalled & BIT(index)) {
            run(s, index);
        }
        /* Engines that share a lane take turns at its credit. */
        if (s->sdma.engines[index].head != head) {
            s->sdma.first_to_resume = index + 1;
        }
    }
}

static void rewind_engine(Hfi1SdmaEngine *engine)
{
    engine->head = 0;
    engine->tail = 0;
    engine->unreported = 0;
    engine->status &= ~R_SEND_DMA_STATUS_HALTED_MASK;
}

/* The driver restarts the engines with no cleanup of its own. */
void hfi1_sdma_unfreeze(Hfi1State *s)
{
    for (unsigned index = 0; index < HFI1_SDMA_ENGINES; index++) {
        rewind_engine(&s->sdma.engines[index]);
    }
}

void hfi1_sdma_reset(Hfi1State *s)
{
    s->sdma.stalled = 0;
    for (unsigned index = 0; index < HFI1_SDMA_ENGINES; index++) {
        Hfi1SdmaEngine *engine = &s->sdma.engines[index];

        rewind_engine(engine);
        memset(engine->headers, 0, sizeof(engine->headers));
    }
}

static void ctrl_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    Hfi1SdmaEngine *engine = &s->sdma.engines[access->index];

    if (csr_rising(access) & R_SEND_DMA_CTRL_HALT_MASK) {
        /* The driver waits for this error even to start an engine. */
        hfi1_sdma_halt(s, access->index, R_SDMA_ERR_HALT_MASK);
    }
    if (access->value & R_SEND_DMA_CTRL_CLEANUP_MASK) {
        rewind_engine(engine);
        engine->status = R_SEND_DMA_STATUS_CLEANED_UP_MASK;
        hfi1_link_host_finished(s, HFI1_HOST_STARTING_SDMA);
    }
    if (s->sdma.stalled & BIT(access->index)) {
        hfi_port_kick(&s->card.port);
    }
    run(s, access->index);
}

static void ring_setting_write(const CsrAccess *access)
{
    const Hfi1State *s = access->device;

    if (s->sdma.engines[access->index].ctrl & R_SEND_DMA_CTRL_ENABLE_MASK) {
        csr_forbid_change(access, "the engine is enabled");
    }
}

static void len_gen_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    ring_setting_write(access);
    if (csr_rising(access) & R_SEND_DMA_LEN_GEN_CHECK_GENERATION_MASK) {
        s->sdma.engines[access->index].generation =
            FIELD_EX64(access->value, SEND_DMA_LEN_GEN, GENERATION);
    }
}

static void tail_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    const Hfi1SdmaEngine *engine = &s->sdma.engines[access->index];

    /* Distances compare the same modulo 2^16 as modulo the ring's size. */
    if ((engine->ctrl & R_SEND_DMA_CTRL_ENABLE_MASK) &&
        (uint16_t)(engine->tail - engine->head) <
        (uint16_t)(access->old - engine->head)) {
        hfi_guest_error(s, "SEND_DMA_TAIL[%u]: moved from %" PRIu64 " to %"
                        PRIu64 ", back or past the head at %" PRIu64,
                        access->index, access->old, engine->tail, engine->head);
    }
    /* A stalled engine resumes when credit returns, and no sooner. */
    if (!(s->sdma.stalled & BIT(access->index))) {
        run(s, access->index);
    }
}

static void desc_cnt_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    s->sdma.engines[access->index].unreported = 0;
}

static const CsrInfo sdma_rows[] = {
    CSR(SEND_DMA_ENGINES, .reset = HFI1_SDMA_ENGINES),
    CSR(SEND_DMA_MEM_SIZE, .reset = SDMA_MEMORY_BYTES),
    HFI1_ERROR_STATUS(SEND_DMA_ERR_STATUS, sdma.errors, HFI1_IS_SDMA_ERR),
    HFI1_ERROR_MASK(SEND_DMA_ERR_MASK, sdma.errors, HFI1_IS_SDMA_ERR),
    HFI1_ERROR_CLEAR(SEND_DMA_ERR_CLEAR, sdma.errors),
    CSR(SEND_EGRESS_SEND_DMA_STATUS, .elements = HFI1_SDMA_ENGINES),
    {}
};

const CsrBlock hfi1_sdma_csrs = { sdma_rows };

#define ENGINE_FIELD(member) HFI1_FIELD(sdma.engines[0].member)

static const CsrInfo engine_rows[] = {
    CSR(SEND_DMA_CTRL, ENGINE_FIELD(ctrl),
        .rw = R_SEND_DMA_CTRL_ENABLE_MASK | R_SEND_DMA_CTRL_HALT_MASK |
              R_SEND_DMA_CTRL_INT_ENABLE_MASK,
        .write = ctrl_write),
    CSR(SEND_DMA_STATUS, ENGINE_FIELD(status)),
    CSR(SEND_DMA_BASE_ADDR, ENGINE_FIELD(base_addr), .rw = HFI1_DMA_ADDR_MASK,
        .write = ring_setting_write),
    CSR(SEND_DMA_LEN_GEN, ENGINE_FIELD(len_gen),
        .rw = R_SEND_DMA_LEN_GEN_LENGTH_MASK |
              R_SEND_DMA_LEN_GEN_GENERATION_MASK |
              R_SEND_DMA_LEN_GEN_CHECK_GENERATION_MASK,
        .write = len_gen_write),
    CSR(SEND_DMA_TAIL, ENGINE_FIELD(tail), .rw = UINT16_MAX,
        .write = tail_write),
    CSR(SEND_DMA_HEAD, ENGINE_FIELD(head)),
    CSR(SEND_DMA_HEAD_ADDR, ENGINE_FIELD(head_addr), .rw = HFI1_DMA_ADDR_MASK),
    CSR(SEND_DMA_PRIORITY_THLD, .rw = UINT16_MAX),
    CSR(SEND_DMA_IDLE_CNT),
    CSR(SEND_DMA_RELOAD_CNT, ENGINE_FIELD(reload_cnt), .rw = UINT32_MAX),
    CSR(SEND_DMA_DESC_CNT, ENGINE_FIELD(desc_cnt), .rw = UINT16_MAX,
        .write = desc_cnt_write),
    CSR_COUNTER32(SEND_DMA_DESC_FETCHED_CNT, ENGINE_FIELD(fetched_cnt)),
    HFI1_ERROR_STATUS(SEND_DMA_ENG_ERR_STATUS, sdma.engines[0].errors,
                      HFI1_IS_SDMA_ENG_ERR),
    HFI1_ERROR_MASK(SEND_DMA_ENG_ERR_MASK, sdma.engines[0].errors,
                    HFI1_IS_SDMA_ENG_ERR),
    HFI1_ERROR_CLEAR(SEND_DMA_ENG_ERR_CLEAR, sdma.engines[0].errors),
    CSR(SEND_DMA_CHECK_ENABLE, ENGINE_FIELD(checks.enable),
        .rw = R_CHECK_ALL_MASK),
    CSR(SEND_DMA_CHECK_VL, ENGINE_FIELD(checks.vl), .rw = UINT16_MAX),
    CSR(SEND_DMA_CHECK_JOB_KEY, ENGINE_FIELD(checks.job_key),
        .rw = R_CHECK_KEY_ALL_MASK),
    CSR(SEND_DMA_CHECK_PARTITION_KEY, ENGINE_FIELD(checks.partition_key),
        .rw = UINT16_MAX),
    CSR(SEND_DMA_CHECK_SLID, ENGINE_FIELD(checks.slid), .rw = UINT32_MAX),
    CSR(SEND_DMA_CHECK_OPCODE, ENGINE_FIELD(checks.opcode), .rw = UINT16_MAX),
    CSR(SEND_DMA_MEMORY, .rw = UINT32_MAX),
    {}
};

const CsrBlock hfi1_sdma_engine_csrs = {
    engine_rows,
    .units = HFI1_SDMA_ENGINES,
    .addr_stride = HFI1_CTXT_STRIDE,
    .field_stride = sizeof(Hfi1SdmaEngine),
};
