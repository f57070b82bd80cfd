/*
 * Omni-Path HFI 100: send contexts, which the host fills by programmed I/O.
 *
 * A context is a ring of 64-byte blocks with no doorbell: a packet leaves
 * when every word of its blocks is in. Writers fill blocks in any order, so
 * each block remembers which of its words it has.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

/* In Hfi1Pio.written: a bit for each word, and the window they came by. */
enum { ALL_WORDS = 0xff, BY_SOP_WINDOW = 1 << 8, BY_PLAIN_WINDOW = 1 << 9 };

#define WORD_BYTES sizeof(uint64_t)

static unsigned base_of(const Hfi1SendContext *sc)
{
    return FIELD_EX64(sc->ctrl, SEND_CTXT_CTRL, BASE);
}

static unsigned depth_of(const Hfi1SendContext *sc)
{
    return FIELD_EX64(sc->ctrl, SEND_CTXT_CTRL, DEPTH);
}

static bool ring_is_valid(const Hfi1SendContext *sc)
{
    return depth_of(sc) && depth_of(sc) <= HFI1_PIO_MAX_DEPTH &&
           base_of(sc) + depth_of(sc) <= HFI1_PIO_BLOCKS;
}

static bool is_running(const Hfi1State *s, const Hfi1SendContext *sc)
{
    return (sc->ctrl & R_SEND_CTXT_CTRL_ENABLE_MASK) && !sc->status &&
           ring_is_valid(sc) && !hfi1_is_frozen(s);
}

/* The block of send memory that is @ahead of the ring's head. */
static size_t block_at(const Hfi1SendContext *sc, unsigned ahead)
{
    return base_of(sc) + (sc->head + ahead) % depth_of(sc);
}

static void return_credits(Hfi1State *s, unsigned context, uint64_t cause)
{
    Hfi1SendContext *sc = &s->pio.contexts[context];
    uint64_t word = (sc->freed & R_CREDIT_COUNTER_MASK) | cause |
                    (sc->status ? R_CREDIT_HALTED_MASK : 0);
    /* A sender woken now would spin. It hears when the next packet leaves. */
    bool is_futile = cause == R_CREDIT_DUE_TO_FORCE_MASK &&
                     test_bit(context, s->pio.stalled);

    trace_hfi1_pio_credit(hfi_name(s), context, word);
    sc->returned = sc->freed;
    hfi_dma_write_le64(&s->card.dma, "SEND_CTXT_CREDIT_RETURN_ADDR",
                       sc->credit_addr +
                       context % HFI1_CREDIT_SET_CONTEXTS * sizeof(word), word);
    if ((sc->credit_ctrl & R_SEND_CTXT_CREDIT_CTRL_INTERRUPT_MASK) &&
        !is_futile) {
        hfi1_interrupt(s, HFI1_IS_SEND_CREDIT + context);
    }
}

void hfi1_pio_halt(Hfi1State *s, unsigned context, uint64_t error)
{
    Hfi1SendContext *sc = &s->pio.contexts[context];

    sc->status = R_SEND_CTXT_STATUS_HALTED_MASK;
    return_credits(s, context, R_CREDIT_DUE_TO_ERROR_MASK);
    hfi1_error(s, &sc->errors, HFI1_IS_SEND_CTXT_ERR + context, error);
}

#define halt_for_mistake(s, context, error, format, ...) do { \
    hfi_guest_error(s, "send context %u: " format, context, ## __VA_ARGS__); \
    hfi1_pio_halt(s, context, R_SEND_CTXT_ERR_##error##_MASK); \
} while (0)

static void free_packet(Hfi1State *s, unsigned context, unsigned blocks,
                        uint64_t pbc)
{
    Hfi1SendContext *sc = &s->pio.contexts[context];
    unsigned threshold = FIELD_EX64(sc->credit_ctrl, SEND_CTXT_CREDIT_CTRL,
                                    THRESHOLD);

    for (unsigned i = 0; i < blocks; i++) {
        s->pio.written[block_at(sc, i)] = 0;
    }
    s->card.statistics[HFI1_STAT_PIO_PACKETS]++;
    s->card.statistics[HFI1_STAT_PIO_WRAPS] +=
        sc->head + blocks >= depth_of(sc);
    sc->head = (sc->head + blocks) % depth_of(sc);
    sc->complete -= blocks;
    sc->freed += blocks;
    hfi1_window_count(&s->pio.windows, context, blocks, depth_of(sc));

    if (pbc & R_PBC_CREDIT_RETURN_MASK) {
        return_credits(s, context, R_CREDIT_DUE_TO_PBC_MASK);
    } else if ((threshold &&
                (uint16_t)(sc->freed - sc->returned) >= threshold) ||
               /* The driver sleeps for blocks that its force came before. */
               (sc->credit_ctrl & R_SEND_CTXT_CREDIT_CTRL_INTERRUPT_MASK)) {
        return_credits(s, context, R_CREDIT_DUE_TO_THRESHOLD_MASK);
    }
}

static uint8_t *block_data(Hfi1State *s, size_t block)
{
    return s->pio.memory + block * HFI1_PIO_BLOCK_BYTES;
}

static const uint8_t *unwrap(Hfi1State *s, const Hfi1SendContext *sc,
                             unsigned blocks)
{
    if (sc->head + blocks <= depth_of(sc)) {
        return block_data(s, block_at(sc, 0));
    }
    for (size_t i = 0; i < blocks; i++) {
        memcpy(s->assembly + i * HFI1_PIO_BLOCK_BYTES,
               block_data(s, block_at(sc, i)), HFI1_PIO_BLOCK_BYTES);
    }
    return s->assembly;
}

static bool check_windows(Hfi1State *s, unsigned context, unsigned blocks)
{
    const Hfi1SendContext *sc = &s->pio.contexts[context];

    for (unsigned i = 0; i < blocks; i++) {
        if (s->pio.written[block_at(sc, i)] &
            (i ? BY_SOP_WINDOW : BY_PLAIN_WINDOW)) {
            halt_for_mistake(s, context, INCONSISTENT_SOP,
                             "block %u of a packet was written %s the SOP "
                             "window", i, i ? "through" : "without");
            return false;
        }
    }
    return true;
}

static uint64_t head_pbc(Hfi1State *s, const Hfi1SendContext *sc)
{
    return ldq_le_p(block_data(s, block_at(sc, 0)));
}

static unsigned blocks_of(uint64_t pbc)
{
    return DIV_ROUND_UP(FIELD_EX64(pbc, PBC, LENGTH_DWS) * sizeof(uint32_t),
                        HFI1_PIO_BLOCK_BYTES);
}

/* Returns whether a packet left. */
static bool launch_one(Hfi1State *s, unsigned context)
{
    Hfi1SendContext *sc = &s->pio.contexts[context];
    uint64_t pbc = head_pbc(s, sc);
    unsigned blocks = blocks_of(pbc);

    if (!check_windows(s, context, 1)) {
        return false;
    }
    if (!blocks || blocks > depth_of(sc)) {
        halt_for_mistake(s, context, DISALLOWED_PACKET,
                         "PBC 0x%" PRIx64 " needs %u of the ring's %u blocks",
                         pbc, blocks, depth_of(sc));
        return false;
    }
    if (sc->complete < blocks) {
        if (hfi1_window_has_ram(&s->pio.windows, context)) {
            set_bit(context, s->pio.watched);
        }
        return false;
    }
    if (!check_windows(s, context, blocks)) {
        return false;
    }

    switch (hfi1_egress(s, &(Hfi1Sender) { "send context", context,
                                           &sc->checks },
                        unwrap(s, sc, blocks))) {
    case HFI1_EGRESS_GONE:
        free_packet(s, context, blocks, pbc);
        return true;
    case HFI1_EGRESS_STALLED:
        set_bit(context, s->pio.stalled);
        return false;
    default:
        hfi1_pio_halt(s, context, R_SEND_CTXT_ERR_DISALLOWED_PACKET_MASK);
        return false;
    }
}

/* Takes in what came without a trap. Returns whether the block is full. */
static bool collect(Hfi1State *s, unsigned context, unsigned ahead)
{
    const Hfi1SendContext *sc = &s->pio.contexts[context];
    size_t block = block_at(sc, ahead);
    uint16_t *written = &s->pio.written[block];
    unsigned words = hfi1_window_collect(&s->pio.windows, context,
                                         block - base_of(sc), ~*written,
                                         block_data(s, block));

    *written |= words ? words | BY_PLAIN_WINDOW : 0;
    return (*written & ALL_WORDS) == ALL_WORDS;
}

void hfi1_pio_collect(Hfi1State *s, unsigned context)
{
    const Hfi1SendContext *sc = &s->pio.contexts[context];

    for (unsigned i = 0; is_running(s, sc) && i < depth_of(sc); i++) {
        collect(s, context, i);
    }
}

static void launch(Hfi1State *s, unsigned context)
{
    Hfi1SendContext *sc = &s->pio.contexts[context];

    clear_bit(context, s->pio.watched);
    while (sc->complete < depth_of(sc) && collect(s, context, sc->complete)) {
        sc->complete++;
    }
    /* Credit could not be returned. */
    if (!hfi_dma_enabled(&s->card.pci)) {
        set_bit(context, s->pio.stalled);
        return;
    }
    while (sc->complete && launch_one(s, context)) {
        continue;
    }
}

static void launch_each(Hfi1State *s, unsigned long *contexts)
{
    for (unsigned context = find_first_bit(contexts, HFI1_SEND_CONTEXTS);
         context < HFI1_SEND_CONTEXTS;
         context = find_next_bit(contexts, HFI1_SEND_CONTEXTS, context + 1)) {
        clear_bit(context, contexts);
        if (is_running(s, &s->pio.contexts[context])) {
            launch(s, context);
        }
    }
}

static bool is_watching(const Hfi1State *s)
{
    return find_first_bit(s->pio.watched, HFI1_SEND_CONTEXTS) <
           HFI1_SEND_CONTEXTS;
}

bool hfi1_pio_look(Hfi1State *s)
{
    if (!is_watching(s)) {
        return false;
    }
    launch_each(s, s->pio.watched);
    return true;
}

void hfi1_pio_resume(Hfi1State *s)
{
    launch_each(s, s->pio.stalled);
    hfi1_pio_look(s);
    if (is_watching(s)) {
        hfi1_windows_look_again(&s->pio.windows);
    }
}

/* Returns whether there is any more to do than to have stored the word. */
static bool store_word(Hfi1State *s, hwaddr addr, uint64_t value, unsigned size)
{
    unsigned context = FIELD_EX64(addr, PIO_ADDR, CONTEXT);
    unsigned offset = FIELD_EX64(addr, PIO_ADDR, OFFSET);
    unsigned word = BIT(offset % HFI1_PIO_BLOCK_BYTES / WORD_BYTES);
    bool is_sop = addr & R_PIO_ADDR_SOP_MASK;
    const Hfi1SendContext *sc;
    uint16_t *written, freed;
    bool was_watched, has_looked;

    if (context >= HFI1_SEND_CONTEXTS) {
        hfi_guest_error(s, "PIO write to send context %u, which does not exist",
                        context);
        hfi1_error(s, &s->pio.errors, HFI1_IS_PIO_ERR,
                   R_SEND_PIO_ERR_STATUS_WRITE_BAD_CTXT_MASK);
        return true;
    }
    sc = &s->pio.contexts[context];
    /* A writer may not have heard yet of a halt or a freeze. */
    if (!is_running(s, sc)) {
        return false;
    }
    if (size != WORD_BYTES || offset % WORD_BYTES) {
        halt_for_mistake(s, context, CROSSES_BOUNDARY,
                         "%u-byte PIO write at 0x%x is not one aligned word",
                         size, offset);
        return true;
    }
    if (offset / HFI1_PIO_BLOCK_BYTES >= depth_of(sc)) {
        halt_for_mistake(s, context, OUT_OF_BOUNDS,
                         "PIO write at 0x%x is beyond its %u blocks", offset,
                         depth_of(sc));
        return true;
    }
    written = &s->pio.written[base_of(sc) + offset / HFI1_PIO_BLOCK_BYTES];
    if (*written & word) {
        halt_for_mistake(s, context, OVERFLOW,
                         "PIO write at 0x%x without credit", offset);
        return true;
    }

    stq_le_p(block_data(s, base_of(sc)) + offset, value);
    *written |= word | (is_sop ? BY_SOP_WINDOW : BY_PLAIN_WINDOW);
    if ((*written & ALL_WORDS) != ALL_WORDS) {
        return false;
    }
    freed = sc->freed;
    was_watched = test_and_clear_bit(context, s->pio.watched);
    /* The timer may be put off below, so other contexts get their look now. */
    has_looked = is_sop && hfi1_pio_look(s);
    launch(s, context);
    if ((is_sop || !was_watched) && test_bit(context, s->pio.watched)) {
        hfi1_windows_look_after(&s->pio.windows, blocks_of(head_pbc(s, sc)));
    }
    return has_looked || sc->freed != freed || sc->status ||
           test_bit(context, s->pio.stalled);
}

static void pio_write(void *opaque, hwaddr addr, uint64_t value, unsigned size)
{
    if (store_word(opaque, addr, value, size)) {
        hfi1_chip_finish(opaque);
    }
}

static uint64_t pio_read(void *opaque, hwaddr addr, unsigned size)
{
    hfi_guest_error(opaque, "read of write-only PIO memory at 0x%" HWADDR_PRIx,
                    addr);
    return 0;
}

static const MemoryRegionOps pio_ops = {
    .read = pio_read,
    .write = pio_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .max_access_size = WORD_BYTES, .unaligned = true,
               .accepts = hfi_card_accepts },
    .impl = { .max_access_size = WORD_BYTES, .unaligned = true },
};

static void window_remapping(DeviceState *device, unsigned context)
{
    Hfi1State *s = hfi1_of(device);

    hfi1_pio_collect(s, context);
    set_bit(context, s->pio.watched);
}

bool hfi1_pio_realize(Hfi1State *s, Error **errp)
{
    if (!hfi1_windows_realize(&s->pio.windows, &s->card.port, &s->bar,
                              window_remapping, errp)) {
        return false;
    }
    memory_region_init_io(&s->pio.region, OBJECT(s), &pio_ops, s, "hfi1.pio",
                          HFI1_BAR_BYTES - HFI1_PIO);
    memory_region_add_subregion(&s->bar, HFI1_PIO, &s->pio.region);
    return true;
}

void hfi1_pio_unrealize(Hfi1State *s)
{
    memory_region_del_subregion(&s->bar, &s->pio.region);
    hfi1_windows_unrealize(&s->pio.windows, &s->bar);
}

static void empty_ring(Hfi1State *s, unsigned context)
{
    Hfi1SendContext *sc = &s->pio.contexts[context];

    hfi1_window_reset(&s->pio.windows, context);
    sc->head = 0;
    sc->complete = 0;
    if (ring_is_valid(sc)) {
        memset(&s->pio.written[base_of(sc)], 0,
               depth_of(sc) * sizeof(s->pio.written[0]));
    }
}

static void init_context(Hfi1State *s, unsigned context)
{
    Hfi1SendContext *sc = &s->pio.contexts[context];

    empty_ring(s, context);
    sc->status = 0;
    sc->freed = 0;
    sc->returned = 0;
}

void hfi1_pio_reset(Hfi1State *s)
{
    for (unsigned context = 0; context < HFI1_SEND_CONTEXTS; context++) {
        init_context(s, context);
    }
    bitmap_zero(s->pio.stalled, HFI1_SEND_CONTEXTS);
}

static void init_ctxt_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    unsigned context = FIELD_EX64(access->value, SEND_PIO_INIT_CTXT, CONTEXT);
    bool single = access->value & R_SEND_PIO_INIT_CTXT_SINGLE_MASK;

    *access->storage &= ~R_SEND_PIO_INIT_CTXT_ERROR_MASK;
    if (access->value & R_SEND_PIO_INIT_CTXT_ALL_MASK) {
        hfi1_pio_reset(s);
    } else if (single && context < HFI1_SEND_CONTEXTS) {
        init_context(s, context);
    } else if (single) {
        hfi_guest_error(s, "SEND_PIO_INIT_CTXT: there is no context %u",
                        context);
        *access->storage |= R_SEND_PIO_INIT_CTXT_ERROR_MASK;
    }
}

static uint64_t egress_status_read(const CsrAccess *access)
{
    const Hfi1State *s = access->device;
    /*
     * Otherwise it stays 0: the driver would bounce the link if it stood still
     * for 50 ms, as it does whenever the peer's VM is paused.
     */
    bool occupied = s->card.faults.shows_occupancy &&
                    test_bit(access->index, s->pio.stalled);

    return FIELD_DP64(occupied, SEND_EGRESS_CTXT_STATUS, HALTED,
                      s->pio.contexts[access->index].status);
}

static const CsrInfo pio_rows[] = {
    CSR(SEND_CONTEXTS, .reset = HFI1_SEND_CONTEXTS),
    CSR(SEND_PIO_MEM_SIZE, .reset = sizeof_field(Hfi1Pio, memory)),
    CSR(SEND_PIO_INIT_CTXT, .rw = R_SEND_PIO_INIT_CTXT_CONTEXT_MASK,
        .hw = R_SEND_PIO_INIT_CTXT_ERROR_MASK, .write = init_ctxt_write),
    HFI1_ERROR_STATUS(SEND_PIO_ERR_STATUS, pio.errors, HFI1_IS_PIO_ERR),
    HFI1_ERROR_MASK(SEND_PIO_ERR_MASK, pio.errors, HFI1_IS_PIO_ERR),
    HFI1_ERROR_CLEAR(SEND_PIO_ERR_CLEAR, pio.errors),
    CSR(SEND_CONTEXT_SET_CTRL, .rw = CSR_ALL_BITS,
        .elements = HFI1_SEND_CONTEXTS / HFI1_CREDIT_SET_CONTEXTS),
    CSR(SEND_EGRESS_CTXT_STATUS, .elements = HFI1_SEND_CONTEXTS,
        .read = egress_status_read),
    {}
};

const CsrBlock hfi1_pio_csrs = { pio_rows };

static void ctrl_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    Hfi1SendContext *sc = &s->pio.contexts[access->index];

    if ((sc->ctrl & R_SEND_CTXT_CTRL_ENABLE_MASK) && !ring_is_valid(sc)) {
        hfi_guest_error(s, "SEND_CTXT_CTRL[%u]: %u blocks from %u do not fit",
                        access->index, depth_of(sc), base_of(sc));
    }
    if (sc->ctrl & access->old & R_SEND_CTXT_CTRL_ENABLE_MASK) {
        csr_forbid_change(access, "the context is enabled");
    }
    if (sc->ctrl != access->old) {
        empty_ring(s, access->index);
    }
    if (test_bit(access->index, s->pio.stalled)) {
        hfi_port_kick(&s->card.port);
    }
}

static uint64_t credit_status_read(const CsrAccess *access)
{
    const Hfi1State *s = access->device;
    const Hfi1SendContext *sc = &s->pio.contexts[access->index];

    return FIELD_DP64(sc->returned & R_SEND_CTXT_CREDIT_STATUS_RETURNED_MASK,
                      SEND_CTXT_CREDIT_STATUS, FREE, sc->freed);
}

static void credit_force_write(const CsrAccess *access)
{
    if (csr_rising(access) & R_SEND_CTXT_CREDIT_FORCE_RETURN_MASK) {
        return_credits(access->device, access->index,
                       R_CREDIT_DUE_TO_FORCE_MASK);
    }
}

#define CONTEXT_FIELD(member) HFI1_FIELD(pio.contexts[0].member)

static const CsrInfo context_rows[] = {
    CSR(SEND_CTXT_CTRL, CONTEXT_FIELD(ctrl),
        .rw = R_SEND_CTXT_CTRL_ENABLE_MASK | R_SEND_CTXT_CTRL_BASE_MASK |
              R_SEND_CTXT_CTRL_DEPTH_MASK,
        .write = ctrl_write),
    CSR(SEND_CTXT_STATUS, CONTEXT_FIELD(status)),
    CSR(SEND_CTXT_CREDIT_CTRL, CONTEXT_FIELD(credit_ctrl),
        .rw = R_SEND_CTXT_CREDIT_CTRL_THRESHOLD_MASK |
              R_SEND_CTXT_CREDIT_CTRL_EARLY_RETURN_MASK |
              R_SEND_CTXT_CREDIT_CTRL_INTERRUPT_MASK),
    CSR(SEND_CTXT_CREDIT_STATUS, .read = credit_status_read),
    CSR(SEND_CTXT_CREDIT_RETURN_ADDR, CONTEXT_FIELD(credit_addr),
        .rw = R_SEND_CTXT_CREDIT_RETURN_ADDR_ADDRESS_MASK),
    CSR(SEND_CTXT_CREDIT_FORCE, .rw = R_SEND_CTXT_CREDIT_FORCE_RETURN_MASK,
        .write = credit_force_write),
    HFI1_ERROR_STATUS(SEND_CTXT_ERR_STATUS, pio.contexts[0].errors,
                      HFI1_IS_SEND_CTXT_ERR),
    HFI1_ERROR_MASK(SEND_CTXT_ERR_MASK, pio.contexts[0].errors,
                    HFI1_IS_SEND_CTXT_ERR),
    HFI1_ERROR_CLEAR(SEND_CTXT_ERR_CLEAR, pio.contexts[0].errors),
    CSR(SEND_CTXT_CHECK_ENABLE, CONTEXT_FIELD(checks.enable),
        .rw = R_CHECK_ALL_MASK),
    CSR(SEND_CTXT_CHECK_VL, CONTEXT_FIELD(checks.vl), .rw = UINT16_MAX),
    CSR(SEND_CTXT_CHECK_JOB_KEY, CONTEXT_FIELD(checks.job_key),
        .rw = R_CHECK_KEY_ALL_MASK),
    CSR(SEND_CTXT_CHECK_PARTITION_KEY, CONTEXT_FIELD(checks.partition_key),
        .rw = UINT16_MAX),
    CSR(SEND_CTXT_CHECK_SLID, CONTEXT_FIELD(checks.slid), .rw = UINT32_MAX),
    CSR(SEND_CTXT_CHECK_OPCODE, CONTEXT_FIELD(checks.opcode), .rw = UINT16_MAX),
    {}
};

const CsrBlock hfi1_send_context_csrs = {
    context_rows,
    .units = HFI1_SEND_CONTEXTS,
    .addr_stride = HFI1_CTXT_STRIDE,
    .field_stride = sizeof(Hfi1SendContext),
};
