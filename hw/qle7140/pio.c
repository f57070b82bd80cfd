/*
 * InfiniPath QLE7140: the send buffers.
 *
 * A buffer is armed by its PBC, and sent when its last dword is stored. All
 * data comes this way, and trapping each store would allow only 40 MB/s. So a
 * large buffer's PBC ends one page, the next page is plain RAM, and the rest
 * traps again. A full packet thus traps at its start and at its end. A shorter
 * one ends in RAM: its last dword is given a random marker, and watched.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/atomic.h"
#include "qle7140.h"
#include "hw/common/trace.h"

#define FIRST_LOOK_US 20
/* Also the fate of the one watched packet in 2^32 that ends in its marker */
#define UNDERRUN_US (5 * G_USEC_PER_SEC)

#define PAIR(small, large) ((uint64_t)(large) << 32 | (small))

static bool is_large(unsigned index)
{
    return index >= QLE_SMALL_BUFFERS;
}

static hwaddr start_of(unsigned index)
{
    return is_large(index) ?
           QLE_LARGE_START + (index - QLE_SMALL_BUFFERS) * QLE_LARGE_STRIDE :
           index * QLE_SMALL_STRIDE;
}

static unsigned size_of(unsigned index)
{
    return is_large(index) ? QLE_LARGE_BYTES : QLE_SMALL_BYTES;
}

static uint32_t *last_dword(QlePio *pio, unsigned index)
{
    return (uint32_t *)(pio->memory + start_of(index)) +
           pio->buffers[index].dwords;
}

/* Writes the word that holds this buffer's bits. */
static void report(QleState *s, unsigned index)
{
    unsigned word = index / QLE_BUFFERS_PER_AVAIL_WORD;
    unsigned first = word * QLE_BUFFERS_PER_AVAIL_WORD;
    uint64_t bits = 0;

    if (!(s->pio.ctrl & R_SEND_CTRL_PIO_BUF_AVAIL_UPD_MASK) ||
        !hfi_dma_enabled(&s->card.pci)) {
        return;
    }
    for (unsigned i = MIN(first + QLE_BUFFERS_PER_AVAIL_WORD, QLE_BUFFERS);
         i > first; i--) {
        const QleBuffer *buffer = &s->pio.buffers[i - 1];

        bits = bits << 2 | buffer->generation |
               (buffer->state == QLE_BUFFER_FREE ? 0 : R_AVAIL_BUSY_MASK);
    }
    hfi_dma_write_le64(&s->card.dma, "SEND_PIO_AVAIL_ADDR",
                       s->pio.avail_addr + word * sizeof(bits), bits);
}

static void release(QleState *s, unsigned index)
{
    s->pio.buffers[index].state = QLE_BUFFER_FREE;
    s->pio.freed = true;
    report(s, index);
}

static void blame(QleState *s, unsigned index)
{
    s->pio.buf_err[index / 64] |= BIT_ULL(index % 64);
}

static void fail(QleState *s, unsigned index)
{
    s->pio.buffers[index].state = QLE_BUFFER_FAILED;
    blame(s, index);
}

/* The queued buffer whose turn is the first from @turn on, or -1. */
static int next_in_queue(const QlePio *pio, uint64_t turn)
{
    int next = -1;

    for (int i = 0; i < QLE_BUFFERS; i++) {
        const QleBuffer *buffer = &pio->buffers[i];

        if (buffer->state == QLE_BUFFER_QUEUED && buffer->turn >= turn &&
            (next < 0 || buffer->turn < pio->buffers[next].turn)) {
            next = i;
        }
    }
    return next;
}

static void launch(QleState *s, unsigned index)
{
    RingPacket packet = {
        s->pio.memory + start_of(index) + QLE_PBC_BYTES,
        (s->pio.buffers[index].dwords + 1) * DWORD - QLE_PBC_BYTES,
    };

    switch (qle_egress(s, index, &packet)) {
    case QLE_EGRESS_GONE:
        s->card.statistics[QLE_STAT_PIO_PACKETS]++;
        s->card.statistics[QLE_STAT_LARGE_BUFFERS] += is_large(index);
        release(s, index);
        break;
    case QLE_EGRESS_REFUSED:
        fail(s, index);
        break;
    case QLE_EGRESS_STALLED:
        s->pio.any_queued = true;
        break;
    }
}

static void resume(QleState *s)
{
    QlePio *pio = &s->pio;
    uint64_t turn = 0;
    int index;

    if (!pio->any_queued) {
        return;
    }
    pio->any_queued = false;
    hfi_pacer_resume(&s->card.pacer);
    for (unsigned left = QLE_BUFFERS;
         left && (index = next_in_queue(pio, turn)) >= 0; left--) {
        turn = pio->buffers[index].turn + 1;
        launch(s, index);
    }
}

static void complete(QleState *s, unsigned index)
{
    s->pio.buffers[index].state = QLE_BUFFER_QUEUED;
    s->pio.buffers[index].turn = s->pio.next_turn++;
    launch(s, index);
}

void qle_pio_collect(QleState *s)
{
    for (unsigned i = QLE_SMALL_BUFFERS; i < QLE_BUFFERS; i++) {
        const QleBuffer *buffer = &s->pio.buffers[i];

        if (buffer->state == QLE_BUFFER_WATCHED &&
            qatomic_load_acquire(last_dword(&s->pio, i)) != buffer->marker) {
            complete(s, i);
        }
    }
}

static void keep_watching(QleState *s, unsigned index)
{
    int64_t now = qemu_clock_get_us(QEMU_CLOCK_VIRTUAL);
    uint64_t waited = now - s->pio.buffers[index].watched_since_us;

    if (waited < UNDERRUN_US) {
        timer_mod_anticipate(s->pio.watch, now + MAX(waited, FIRST_LOOK_US));
        return;
    }
    hfi_guest_error(s, "send buffer %u: its last dword never came", index);
    qle_count(s, A_TX_UNDERRUN_CNT);
    qle_error(s, R_ERR_SEND_UNDER_RUN_MASK);
    release(s, index);
}

void qle_pio_service(QleState *s)
{
    resume(s);
    qle_pio_collect(s);
    for (unsigned i = QLE_SMALL_BUFFERS; i < QLE_BUFFERS; i++) {
        if (s->pio.buffers[i].state == QLE_BUFFER_WATCHED) {
            keep_watching(s, i);
        }
    }
}

/*
 * The driver asks after it has found no buffer, and does not look again. So
 * one freed earlier counts, and so does having none that will be freed.
 */
bool qle_pio_take_interrupt(QleState *s)
{
    QlePio *pio = &s->pio;
    bool is_due = (pio->ctrl & R_SEND_CTRL_PIO_INT_BUF_AVAIL_MASK) &&
                  (pio->freed || !pio->any_queued);

    pio->freed &= !is_due;
    return is_due;
}

static void watch(QleState *s, unsigned index)
{
    QleBuffer *buffer = &s->pio.buffers[index];

    buffer->state = QLE_BUFFER_WATCHED;
    buffer->marker = g_random_int();
    buffer->watched_since_us = qemu_clock_get_us(QEMU_CLOCK_VIRTUAL);
    *last_dword(&s->pio, index) = buffer->marker;
    s->card.statistics[QLE_STAT_WATCHED_BUFFERS]++;
    /* The guest has usually finished before the main loop has woken. */
    hfi_port_kick(&s->card.port);
}

static void arm(QleState *s, unsigned index, uint64_t pbc)
{
    QleBuffer *buffer = &s->pio.buffers[index];
    unsigned dwords = FIELD_EX64(pbc, PBC, LENGTH_DWS);
    unsigned last = dwords * DWORD;

    /* An earlier packet of the same sender must leave first. */
    qle_pio_collect(s);
    buffer->generation = !buffer->generation;
    if (last >= size_of(index)) {
        hfi_guest_error(s, "send buffer %u: a PBC of %u dwords does not fit",
                        index, dwords);
        qle_count(s, A_TX_MAX_MIN_LEN_ERR_CNT);
        qle_error(s, R_ERR_SEND_MAX_PKT_LEN_MASK);
        fail(s, index);
        return;
    }
    buffer->dwords = dwords;
    buffer->state = QLE_BUFFER_FILLING;
    if (is_large(index) && last - QLE_PBC_BYTES < QLE_PAGE_BYTES) {
        watch(s, index);
    }
}

/* Returns whether the store did more than fill the buffer. */
static bool store(QleState *s, unsigned index, unsigned offset, uint64_t value,
                  unsigned size)
{
    QleBuffer *buffer = &s->pio.buffers[index];
    bool arms = !offset && buffer->state == QLE_BUFFER_FREE;

    if (arms) {
        arm(s, index, value);
    } else if (buffer->dwords && offset > buffer->dwords * DWORD) {
        /* The driver's diagnostic packets have a dword too many. */
        return false;
    } else if (!offset || buffer->state == QLE_BUFFER_FREE ||
               buffer->state == QLE_BUFFER_QUEUED) {
        /* Not always a mistake: a buffer can be disarmed under its writer. */
        trace_qle_arm_launch(hfi_name(s), index, offset);
        qle_error(s, R_ERR_SEND_PIO_ARM_LAUNCH_MASK);
        blame(s, index);
        return true;
    }
    stn_le_p(s->pio.memory + start_of(index) + offset, size, value);
    /* A length of 0 is never sent; the driver times its stores that way. */
    if (buffer->state == QLE_BUFFER_FILLING && buffer->dwords &&
        buffer->dwords * DWORD - offset < size) {
        complete(s, index);
        return true;
    }
    return arms;
}

static void pio_write(void *opaque, hwaddr addr, uint64_t value, unsigned size)
{
    QleState *s = opaque;
    unsigned index = addr < QLE_LARGE_START ?
        MIN(addr / QLE_SMALL_STRIDE, QLE_SMALL_BUFFERS - 1) :
        MIN(QLE_SMALL_BUFFERS + (addr - QLE_LARGE_START) / QLE_LARGE_STRIDE,
            QLE_BUFFERS - 1);
    hwaddr offset = addr - start_of(index);

    if (size < DWORD || offset + size > size_of(index)) {
        hfi_guest_error(s, "send buffer %u: %u-byte write at offset 0x%"
                        HWADDR_PRIx, index, size, offset);
        qle_error(s, R_ERR_INVALID_ADDR_MASK);
    } else if (!store(s, index, offset, value, size)) {
        return;
    }
    qle_chip_finish(s);
}

static uint64_t pio_read(void *opaque, hwaddr addr, unsigned size)
{
    hfi_guest_error(opaque, "read of a send buffer");
    return 0;
}

static const MemoryRegionOps pio_ops = {
    .read = pio_read,
    .write = pio_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .max_access_size = CSR_BYTES, .accepts = hfi_card_accepts },
    .impl.max_access_size = CSR_BYTES,
};

static void disarm(QleState *s, unsigned index)
{
    if (index >= QLE_BUFFERS) {
        hfi_guest_error(s, "SEND_CTRL: there is no buffer %u to disarm", index);
        return;
    }
    s->pio.buf_err[index / 64] &= ~BIT_ULL(index % 64);
    if (s->pio.buffers[index].state != QLE_BUFFER_FREE) {
        release(s, index);
    }
}

static void ctrl_write(const CsrAccess *access)
{
    QleState *s = access->device;

    if (access->value & R_SEND_CTRL_DISARM_MASK) {
        disarm(s, FIELD_EX64(access->value, SEND_CTRL, DISARM_PIO_BUF));
    }
    for (unsigned i = 0; i < QLE_BUFFERS; i++) {
        if ((access->value & R_SEND_CTRL_ABORT_MASK) &&
            s->pio.buffers[i].state == QLE_BUFFER_QUEUED) {
            release(s, i);
        }
    }
    if (csr_rising(access) & R_SEND_CTRL_PIO_BUF_AVAIL_UPD_MASK) {
        for (unsigned i = 0; i < QLE_BUFFERS; i += QLE_BUFFERS_PER_AVAIL_WORD) {
            report(s, i);
        }
    }
    resume(s);
}

static const CsrInfo pio_rows[] = {
    /* Abort and disarm act once, and do not read back. */
    CSR(SEND_CTRL, QLE_FIELD(pio.ctrl),
        .rw = R_SEND_CTRL_PIO_INT_BUF_AVAIL_MASK |
              R_SEND_CTRL_PIO_BUF_AVAIL_UPD_MASK | R_SEND_CTRL_PIO_ENABLE_MASK,
        .write = ctrl_write),
    CSR(SEND_PIO_BUF_BASE, .reset = PAIR(QLE_PIO, QLE_PIO + QLE_LARGE_START)),
    CSR(SEND_PIO_SIZE, .reset = PAIR(QLE_SMALL_BYTES, QLE_LARGE_BYTES)),
    CSR(SEND_PIO_BUF_CNT, .reset = PAIR(QLE_SMALL_BUFFERS, QLE_LARGE_BUFFERS)),
    CSR(SEND_PIO_AVAIL_ADDR, QLE_FIELD(pio.avail_addr),
        .rw = QLE_DMA_ADDR_MASK),
    CSR(SEND_BUF_ERR, QLE_FIELD(pio.buf_err)),
    {}
};

const CsrBlock qle_pio_csrs = { pio_rows };

void qle_pio_reset(QleState *s)
{
    memset(s->pio.buffers, 0, sizeof(s->pio.buffers));
    s->pio.freed = false;
    s->pio.any_queued = false;
    timer_del(s->pio.watch);
}

bool qle_pio_realize(QleState *s, Error **errp)
{
    QlePio *pio = &s->pio;

    /* It is saved with the card, and not with the guest's RAM. */
    if (!memory_region_init_ram_nomigrate(&pio->ram, OBJECT(s), "qle7140.ram",
                                          QLE_PIO_BYTES, errp)) {
        return false;
    }
    pio->memory = memory_region_get_ram_ptr(&pio->ram);
    memory_region_init_io(&pio->region, OBJECT(s), &pio_ops, s, "qle7140.pio",
                          QLE_PIO_BYTES);
    memory_region_add_subregion_overlap(&s->bar, QLE_PIO, &pio->region, -1);
    for (unsigned i = 0; i < QLE_LARGE_BUFFERS; i++) {
        hwaddr page = start_of(QLE_SMALL_BUFFERS + i) + QLE_PBC_BYTES;

        memory_region_init_alias(&pio->untrapped[i], OBJECT(s), "qle7140.page",
                                 &pio->ram, page, QLE_PAGE_BYTES);
        memory_region_add_subregion(&s->bar, QLE_PIO + page,
                                    &pio->untrapped[i]);
    }
    pio->watch = timer_new_us(QEMU_CLOCK_VIRTUAL, hfi_port_run, &s->card.port);
    return true;
}

void qle_pio_unrealize(QleState *s)
{
    g_clear_pointer(&s->pio.watch, timer_free);
    memory_region_del_subregion(&s->bar, &s->pio.region);
    for (unsigned i = 0; i < QLE_LARGE_BUFFERS; i++) {
        memory_region_del_subregion(&s->bar, &s->pio.untrapped[i]);
    }
}
