/*
 * A small driver for the HFI 100, which takes the Linux driver's steps.
 *
 * docs/qtest.md shows how to write a test with it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_HFI1_DRIVER_H
#define QTEST_HFI1_DRIVER_H

#include "qemu/bswap.h"
#include "hw/hfi1/regs.h"
#include "common/card.h"

#define TEST_GUID 0x0011750101123450ull     /* plus the slot */

typedef struct Hfi1 Hfi1;

/* In these three, a test sets the first group and the driver keeps the rest. */
typedef struct SendContext {
    unsigned index;
    unsigned base;
    unsigned depth;
    unsigned threshold;

    Hfi1 *hfi;
    unsigned filled;        /* blocks written since it was enabled */
    uint64_t *credit;
} SendContext;

typedef struct SdmaRing {
    unsigned index;
    unsigned size;          /* 0 means SDMA_RING_SIZE */

    Hfi1 *hfi;
    unsigned queued;        /* descriptors since it was started */
    uint64_t (*descriptors)[2];
    uint64_t *head;
} SdmaRing;

typedef struct ReceiveQueue {
    unsigned index;
    uint64_t ctrl;          /* RCV_CTXT_CTRL, but for its enable bit */
    unsigned entry_dws;     /* 0 means 32 */
    size_t buffer_bytes;    /* 0 means 16 KiB */

    Hfi1 *hfi;
    unsigned taken;         /* entries since it was enabled */
    unsigned eager_head;
    uint8_t *entries;
    uint8_t *buffers;
    uint64_t *tail;
} ReceiveQueue;

enum { SDMA_RING_SIZE = 128, QUEUE_ENTRIES = 32, QUEUE_BUFFERS = 8 };
enum { QUEUE_TID_ENTRIES = 8, TEST_MTU = 10240, PKEY_BITS = 16 };

struct Hfi1 {
    Machine *machine;
    Slot slot;
    Peer *peer;             /* NULL unless the cable leads to one */

    /* hfi1_probe() starts these. */
    SendContext pio;
    SdmaRing sdma[HFI1_SDMA_ENGINES];
    ReceiveQueue control;   /* context 0 */
    ReceiveQueue verbs;     /* context 1, which has the whole QP map */

    uint8_t vectors[HFI1_INT_SOURCES];
    unsigned vectors_used;
};

/* driver-fixture.c */

typedef struct Hfi1Test {
    void (*run)(Hfi1 *hfi);
    CardStage stage;
    PeerTransport transport;
    const char *properties;     /* for -device, after a comma */
    CardStage end;              /* where the test leaves the card */
} Hfi1Test;

/* Settings without the bell's thread, whose timeout would hide a lost call. */
#define NO_WAKE_UPS .transport = PEER_STREAM, .properties = "shm=off"

/*
 * Runs a test on "hfi0" in a new QEMU, cabled to a mock peer. Afterwards the
 * card must carry traffic, with no more help than its stage calls for.
 */
#define hfi1_add_test(path, ...) \
    hfi1_register_test(path, &(Hfi1Test) { __VA_ARGS__ })
void hfi1_register_test(const char *path, const Hfi1Test *test);

/* For tests that start their own machine */
void hfi1_attach(Hfi1 *hfi, Machine *machine, unsigned slot);
/* Checks a packet by PIO and one by SDMA, and one from the mock peer. */
void hfi1_check_traffic(Hfi1 *hfi);
/* Likewise, from one card to another or to itself. */
void hfi1_check_traffic_to(Hfi1 *from, Hfi1 *to);

/* Takes a fault as docs/faults.md writes it. */
void hfi1_inject(Hfi1 *hfi, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* driver-chip.c */

#define ARRAY_CSR(name, index) (A_##name + (index) * sizeof(uint64_t))
#define UNIT_CSR(name, unit) (A_##name + (unit) * HFI1_CTXT_STRIDE)
#define USER_CSR(name, context) (A_##name + (context) * HFI1_RCV_USER_STRIDE)
/* A value in the place of a register's field */
#define IN_FIELD(name, field, value) \
    ((uint64_t)(value) << R_##name##_##field##_SHIFT & \
     R_##name##_##field##_MASK)

#define assert_csr(hfi, csr, value) \
    g_assert_cmphex(hfi1_read(hfi, csr), ==, value)
#define assert_field(word, name, field, value) \
    g_assert_cmphex(FIELD_EX64(word, name, field), ==, value)

uint64_t hfi1_read(Hfi1 *hfi, uint64_t csr);
void hfi1_write(Hfi1 *hfi, uint64_t csr, uint64_t value);
void hfi1_modify(Hfi1 *hfi, uint64_t csr, uint64_t clear, uint64_t set);
/* Writes an entry of a table that is packed into consecutive registers. */
void hfi1_write_table(Hfi1 *hfi, uint64_t table, unsigned bits, unsigned index,
                      uint64_t value);

/* Resets the card, loads firmware, and starts contexts and engines. */
void hfi1_probe(Hfi1 *hfi);
void hfi1_load_firmware(Hfi1 *hfi);
void hfi1_freeze(Hfi1 *hfi);
/* Also restarts what hfi1_probe() started. */
void hfi1_unfreeze(Hfi1 *hfi);

/* Clears a source, gives it a vector of its own, and unmasks it. */
void hfi1_enable_interrupt(Hfi1 *hfi, unsigned source);
/* Raises a source as its event would. */
void hfi1_force_interrupt(Hfi1 *hfi, unsigned source);
/* Waits for the source's message, and clears it. */
void hfi1_expect_interrupt(Hfi1 *hfi, unsigned source);
void hfi1_expect_no_interrupt(Hfi1 *hfi, unsigned source);

/* driver-link.c */

/* Returns the reply's register. */
uint64_t hfi1_try_command(Hfi1 *hfi, unsigned type, uint64_t data);
/* Returns the reply's data. */
uint64_t hfi1_command(Hfi1 *hfi, unsigned type, uint64_t data);
uint64_t hfi1_read_8051(Hfi1 *hfi, unsigned address);
uint32_t hfi1_read_field(Hfi1 *hfi, unsigned field);
void hfi1_load_field(Hfi1 *hfi, unsigned field, uint32_t value);
/* Waits for the 8051's interrupt, which must bring just these messages. */
void hfi1_expect_message(Hfi1 *hfi, uint64_t messages);

Hfi1PhysicalState hfi1_physical_state(Hfi1 *hfi);
Hfi1LogicalState hfi1_logical_state(Hfi1 *hfi);
void hfi1_request_logical_state(Hfi1 *hfi, Hfi1LogicalState state);

/* The steps from Offline to Active; @mode adds to the link mode field. */
void hfi1_link_poll(Hfi1 *hfi, uint32_t mode);
void hfi1_link_verify(Hfi1 *hfi);
void hfi1_link_init(Hfi1 *hfi);
void hfi1_link_activate(Hfi1 *hfi);
/* The last three. */
void hfi1_link_finish(Hfi1 *hfi);
/* All of them, against the mock peer if there is one. */
void hfi1_link_up(Hfi1 *hfi);
void hfi1_link_up_pair(Hfi1 *one, Hfi1 *other);
/* Waits for the link to go down for @cause, and recovers to Offline. */
void hfi1_expect_link_down(Hfi1 *hfi, unsigned cause);

/* driver-qsfp.c */

/* Reading this byte of the module ends its interrupt. */
enum { QSFP_STATUS = 2 };

#define assert_pin(hfi, pin, level) \
    assert_field(hfi1_read(hfi, A_ASIC_QSFP_IN), QSFP, pin, level)

bool qsfp_answers(Hfi1 *hfi, unsigned address);
void qsfp_write_byte(Hfi1 *hfi, uint8_t offset, uint8_t value);
uint8_t qsfp_read_byte(Hfi1 *hfi, uint8_t offset);
void qsfp_begin_read(Hfi1 *hfi, uint8_t offset);
void qsfp_finish_read(Hfi1 *hfi, uint8_t *bytes, size_t count);

/* driver-send.c */

uint64_t hfi1_pbc(const Packet *packet);

void pio_start(Hfi1 *hfi, SendContext *sc);
uint64_t pio_address(const SendContext *sc, unsigned block, bool sop);
unsigned pio_blocks(const Packet *packet);
/* Writes one of the blocks of a packet that starts at block @start. */
void pio_write_block(SendContext *sc, unsigned start, uint64_t pbc,
                     const Packet *packet, unsigned block);
/* Neither waits for credit. */
void pio_send_with_pbc(SendContext *sc, uint64_t pbc, const Packet *packet);
void pio_send(SendContext *sc, const Packet *packet);
/* Sends @packet, and expects it at the mock peer. */
void pio_check_delivery(SendContext *sc, const Packet *packet);
/* Checks all that a halt for @error shows, and restarts the context. */
void pio_expect_halt(SendContext *sc, uint64_t error);

#define SDMA_FIRST R_SDMA_DESC0_FIRST_MASK
#define SDMA_LAST R_SDMA_DESC0_LAST_MASK

/* Halts, cleans up and enables the engine, from any state. */
void sdma_start(Hfi1 *hfi, SdmaRing *ring);
/* Its last part, which is all that an engine gets after a freeze. */
void sdma_enable(SdmaRing *ring);
/* Copies a PBC and a packet to guest memory, and returns their address. */
uint64_t sdma_stage(SdmaRing *ring, uint64_t pbc, const Packet *packet);
void sdma_queue_raw(SdmaRing *ring, uint64_t word0, uint64_t word1);
/* Adds the generation to @word1. */
void sdma_queue(SdmaRing *ring, uint64_t address, size_t bytes, uint64_t flags,
                uint64_t word1);
void sdma_write_tail(SdmaRing *ring);
void sdma_send_with_pbc(SdmaRing *ring, uint64_t pbc, const Packet *packet);
void sdma_send(SdmaRing *ring, const Packet *packet);
unsigned sdma_head(SdmaRing *ring);
void sdma_wait_idle(SdmaRing *ring);
/* Checks all that a halt for @error shows, and restarts the engine. */
void sdma_expect_halt(SdmaRing *ring, uint64_t error);

/* driver-receive.c */

#define QUEUE_NO_DROP (R_RCV_CTXT_CTRL_DONT_DROP_RHQ_FULL_MASK | \
                       R_RCV_CTXT_CTRL_DONT_DROP_EGR_FULL_MASK)
#define RHF_ERRORS MAKE_64BIT_MASK(R_RHF_KDETH_LEN_ERR_SHIFT, \
                                   64 - R_RHF_KDETH_LEN_ERR_SHIFT)

enum { KDETH_QP = 0x800000, KDETH_OPCODE = 0xc1, KDETH_HEADER_BYTES = 36 };

/* @word is the KDETH word, to which this adds the version. */
#define PACKET_KDETH(context, word, ...) PACKET( \
    .qpn = KDETH_QP | (context), .opcode = KDETH_OPCODE, \
    .extension_bytes = KDETH_HEADER_BYTES, \
    .extension = IN_FIELD(KDETH, VERSION, HFI1_KDETH_VERSION) | (word), \
    __VA_ARGS__)

typedef struct Received {
    uint64_t rhf;
    const uint8_t *header;
    size_t header_bytes;
    const uint8_t *payload;     /* NULL unless it is in an eager buffer */
} Received;

void queue_start(Hfi1 *hfi, ReceiveQueue *queue);
/* Disables and enables it, and writes nothing else but its heads. */
void queue_restart(ReceiveQueue *queue);
/* Points an entry at memory; TID entries follow the queue's eager ones. */
void queue_map_buffer(ReceiveQueue *queue, unsigned entry, void *buffer,
                      size_t bytes);
void queue_map_address(ReceiveQueue *queue, unsigned entry, uint64_t address,
                       size_t bytes);

bool queue_has_entry(const ReceiveQueue *queue);
/* Waits for the entry with the next sequence number. */
Received queue_take(ReceiveQueue *queue);
/* Takes an entry, which must have all of @packet. Returns its RHF. */
uint64_t queue_take_packet(ReceiveQueue *queue, const Packet *packet);
/* Gives the entries and eager buffers that were taken back to the card. */
void queue_release(ReceiveQueue *queue);
/* Takes @packet and releases it. */
uint64_t queue_expect(ReceiveQueue *queue, const Packet *packet);
/* Likewise for just its header, with exactly these of RHF_ERRORS. */
uint64_t queue_expect_header(ReceiveQueue *queue, const Packet *packet,
                             uint64_t errors);
/* Has the mock peer fill every entry, and takes them without releasing any. */
void queue_fill(ReceiveQueue *queue);
void queue_expect_nothing(ReceiveQueue *queue);
/* Has the mock peer send @packet, and expects it here. */
uint64_t queue_check_delivery(ReceiveQueue *queue, const Packet *packet);

#endif
