/*
 * A small driver for the QLE7140, which takes the Linux driver's steps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_QLE7140_DRIVER_H
#define QTEST_QLE7140_DRIVER_H

#include "qemu/bswap.h"
#include "hw/qle7140/regs.h"
#include "common/card.h"

#define TEST_GUID 0x0011750000ff1234ull

enum {
    QUEUE_ENTRIES = 8,
    ENTRY_DWS = 32,
    EAGER_BUFFERS = 4,      /* the TIDs take turns at them */
    TEST_MTU = 4096,
    PSM_QPN = 0x656b78,
    PSM_HEADER_DWS = 9,
    PSM_HEADER_BYTES = PSM_HEADER_DWS * 4,
    FIRST_LARGE = QLE_SMALL_BUFFERS,
};

typedef struct QleQueue {
    unsigned taken;         /* entries since it was enabled */
    unsigned eager_taken;
    uint8_t *entries;
    uint8_t *buffers;
    uint64_t *tail;
} QleQueue;

typedef struct Qle {
    Machine *machine;
    Slot slot;
    Peer *peer;
    uint64_t *avail;
    unsigned sent;
    QleQueue queues[QLE_CONTEXTS];  /* qle_probe() starts the first */
} Qle;

typedef struct QleTest {
    void (*run)(Qle *qle);
    CardStage stage;
    CardStage end;      /* where the test leaves the card */
} QleTest;

/*
 * Runs a test on "hfi0" in a new QEMU, cabled to a mock peer. Afterwards the
 * card must carry traffic, with no more help than its stage calls for.
 */
#define qle_add_test(path, ...) \
    qle_register_test(path, &(QleTest) { __VA_ARGS__ })
void qle_register_test(const char *path, const QleTest *test);

#define USER_CSR(name, context) (A_##name + (context) * QLE_PAGE_BYTES)
#define assert_csr(qle, csr, value) \
    g_assert_cmphex(qle_read(qle, csr), ==, value)

uint64_t qle_read(Qle *qle, uint64_t csr);
void qle_write(Qle *qle, uint64_t csr, uint64_t value);
void qle_modify(Qle *qle, uint64_t csr, uint64_t clear, uint64_t set);
void qle_inject(Qle *qle, const char *faults);

void qle_probe(Qle *qle);
/* Waits for a message, which must be for just these sources, and clears it. */
void qle_expect_interrupt(Qle *qle, uint64_t sources);
void qle_expect_no_interrupt(Qle *qle);
/* Likewise for just these errors. */
void qle_expect_errors(Qle *qle, uint64_t errors);

void qle_link_command(Qle *qle, unsigned command, unsigned init_command);
/* Takes the interrupt of a change, as the driver's handler would. */
void qle_expect_link(Qle *qle, QleTraining training, QleLinkState state);
void qle_link_activate(Qle *qle);
/* From a Down that the driver has seen */
void qle_link_up(Qle *qle);

uint64_t qle_buffer_address(Qle *qle, unsigned buffer);
/* Stores these dwords of the PBC and the packet. */
void qle_fill(Qle *qle, unsigned buffer, const Packet *packet, size_t from,
              size_t to);
void qle_send(Qle *qle, unsigned buffer, const Packet *packet);
/* The buffer's two bits, as the card last reported them. */
unsigned qle_avail(Qle *qle, unsigned buffer);

static inline size_t qle_buffer_dwords(const Packet *packet)
{
    return (QLE_PBC_BYTES + packet->length) / sizeof(uint32_t);
}

#define INTERRUPT_AFTER_ONE BIT_ULL(R_RCV_HDR_HEAD_INTERRUPT_AFTER_SHIFT)
#define PACKET_PSM(word) PACKET(.qpn = PSM_QPN, .extension = (word), \
                                .extension_bytes = PSM_HEADER_BYTES)
uint64_t qle_psm_word(unsigned context, unsigned tid, unsigned offset_dws,
                      uint64_t flags);

uint32_t qle_tid(uint64_t address);
void qle_write_tid(Qle *qle, uint64_t slot, const void *page);
void qle_start_context(Qle *qle, unsigned context);
bool qle_has_entry(Qle *qle, unsigned context);
/* Checks the next entry, and an eager payload; frees them, returns the RHF. */
uint64_t qle_expect(Qle *qle, unsigned context, const Packet *packet);

/* Checks a small and a full packet each way. */
void qle_check_traffic(Qle *qle);

#endif
