/*
 * InfiniPath QLE7140: the card's state, and what its blocks ask of each other.
 *
 * A uint64_t here that is named after a register holds that register.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_QLE7140_QLE7140_H
#define HW_QLE7140_QLE7140_H

#include "hw/common/card.h"
#include "hw/qle7140/regs.h"
#include "eeprom.h"

#define TYPE_QLE7140 "qle7140"
OBJECT_DECLARE_SIMPLE_TYPE(QleState, QLE7140)

#define QLE_FIELD(member) CSR_FIELD(QleState, member)
#define DWORD sizeof(uint32_t)

typedef enum QleStatistic {
    QLE_STAT_PIO_PACKETS,
    QLE_STAT_LARGE_BUFFERS,
    QLE_STAT_WATCHED_BUFFERS,
    /* In the order of QleReceiveType */
    QLE_STAT_EXPECTED_PACKETS,
    QLE_STAT_PSM_EAGER_PACKETS,
    QLE_STAT_IB_PACKETS,
    QLE_STAT_HEADER_QUEUE_WRAPS,
    QLE_STAT_EAGER_WRAPS,
    QLE_STAT_RECEIVE_STALLS,
    QLE_STAT_RECEIVE_DROPS,
    QLE_STAT_LINK_UPS,
    QLE_STATISTICS
} QleStatistic;

typedef struct QleEvents {
    uint64_t status;
    uint64_t mask;
} QleEvents;

typedef struct QleInterrupts {
    QleEvents sources;
    QleEvents errors;
    QleEvents hw_errors;
    QleEvents gpio;

    uint32_t signalled;     /* the pending sources that have had a message */
    bool spurious;          /* false except within a call into the card */
} QleInterrupts;

typedef struct QleBoard {
    uint64_t ext_ctrl;
    uint64_t gpio_out;
    QleEeprom eeprom;
} QleBoard;

typedef struct QleLink {
    uint64_t ctrl;

    uint8_t training;       /* a QleTraining */
    uint8_t state;          /* a QleLinkState */
    QEMUTimer *patience;    /* runs until the driver has seen the link down */
} QleLink;

typedef enum QleBufferState {
    QLE_BUFFER_FREE,
    QLE_BUFFER_FILLING,
    QLE_BUFFER_WATCHED,     /* filling, and its last store will not trap */
    QLE_BUFFER_QUEUED,
    QLE_BUFFER_FAILED,      /* until it is disarmed */
    QLE_BUFFER_STATES
} QleBufferState;

typedef struct QleBuffer {
    uint8_t state;          /* a QleBufferState */
    bool generation;
    uint16_t dwords;        /* from the PBC */
    uint32_t marker;        /* what a watched buffer's last dword began as */
    int64_t watched_since_us;
    uint64_t turn;          /* of a queued one */
} QleBuffer;

typedef struct QlePio {
    uint64_t ctrl;
    uint64_t avail_addr;
    uint64_t buf_err[2];

    QleBuffer buffers[QLE_BUFFERS];
    uint64_t next_turn;
    bool freed;             /* a buffer, since the driver last heard of one */
    bool any_queued;
    QEMUTimer *watch;
    uint8_t *memory;
    MemoryRegion ram;
    MemoryRegion region;
    MemoryRegion untrapped[QLE_LARGE_BUFFERS];
} QlePio;

typedef struct QleContext {
    uint64_t hdr_addr;
    uint64_t hdr_tail_addr;
    uint64_t hdr_tail;
    uint64_t hdr_head;
    uint64_t egr_index_tail;
    uint64_t egr_index_head;

    bool wants_interrupt;
    bool stalled;           /* a packet is waiting for room */
} QleContext;

typedef struct QleRx {
    uint64_t ctrl;
    uint64_t bth_qp;
    uint64_t hdr_size;
    uint64_t hdr_cnt;
    uint64_t hdr_ent_size;
    uint64_t partition_keys;
    QleContext contexts[QLE_CONTEXTS];

    bool holding;           /* some packet is waiting for the driver */
    uint32_t eager[QLE_CONTEXTS][QLE_EAGER_ENTRIES];
    uint32_t expected[QLE_CONTEXTS][QLE_EXPECTED_ENTRIES];
    MemoryRegion eager_region;
    MemoryRegion expected_region;
} QleRx;

struct QleState {
    HfiCard card;

    MemoryRegion bar;
    MemoryRegion csr_region;

    uint64_t control;
    uint64_t diag_ctrl;
    uint64_t counters[(A_IB_SYMBOL_ERR_CNT - QLE_COUNTERS) / CSR_BYTES + 1];
    QleInterrupts interrupts;
    QleBoard board;
    QleLink link;
    QlePio pio;
    QleRx rx;
};

/* QLE7140() without its check, for the paths that packets take. */
static inline QleState *qle_of(DeviceState *device)
{
    return container_of(device, QleState, card.pci.qdev);
}

static inline bool qle_is_frozen(const QleState *s)
{
    return s->control & R_CONTROL_FREEZE_MASK;
}

static inline void qle_error(QleState *s, uint64_t errors)
{
    s->interrupts.errors.status |= errors;
}

static inline unsigned qle_max_packet_bytes(const QleState *s)
{
    return FIELD_EX64(s->link.ctrl, IBC_CTRL, MAX_PKT_LEN) * DWORD;
}

static inline bool qle_is_psm(const QleState *s, const PacketHeader *header)
{
    return header->qpn == FIELD_EX64(s->rx.bth_qp, RCV_BTH_QP, QP);
}

/* chip.c */
bool qle_chip_realize(QleState *s, Error **errp);
void qle_chip_unrealize(QleState *s);
void qle_chip_reset(QleState *s);
void qle_chip_service(DeviceState *device);
/* Ends each call into the card. It may be reset or gone afterwards. */
void qle_chip_finish(QleState *s);

/* board.c */
extern const CsrBlock qle_board_csrs;
void qle_board_update(QleState *s);

/* counters.c; a counter is named by its register's address. */
extern const CsrBlock qle_counter_csrs;
void qle_count(QleState *s, hwaddr counter);
void qle_count_packet(QleState *s, hwaddr packets, hwaddr dwords,
                      const PacketHeader *header);

/* interrupts.c */
extern const CsrBlock qle_interrupt_csrs;
void qle_hardware_error(QleState *s, uint64_t errors);
void qle_interrupts_send(QleState *s);

/* link.c */
extern const CsrBlock qle_link_csrs;
void qle_link_realize(QleState *s);
void qle_link_unrealize(QleState *s);
void qle_link_reset(QleState *s);
void qle_link_enable(QleState *s, bool enabled);
void qle_link_activate(QleState *s);
void qle_link_service(QleState *s);

/* pio.c */
extern const CsrBlock qle_pio_csrs;
bool qle_pio_realize(QleState *s, Error **errp);
void qle_pio_unrealize(QleState *s);
void qle_pio_reset(QleState *s);
/* Sends what the guest has finished writing since the last trap. */
void qle_pio_collect(QleState *s);
void qle_pio_service(QleState *s);
bool qle_pio_take_interrupt(QleState *s);

/* egress.c */
typedef enum QleEgressResult {
    QLE_EGRESS_GONE,        /* sent, or dropped because of the link's state */
    QLE_EGRESS_STALLED,
    QLE_EGRESS_REFUSED,
} QleEgressResult;

QleEgressResult qle_egress(QleState *s, unsigned buffer, RingPacket *packet);

/* A packet on its way to a receive context */
typedef struct QleArrival {
    RingPacket packet;
    PacketHeader header;
    QleReceiveType type;
    unsigned context;
    unsigned header_bytes;  /* for the header queue; the rest is payload */
    uint64_t psm;           /* 0 unless it is a PSM packet */
    uint64_t rhf;           /* the error flags known so far */
} QleArrival;

/* rx.c */
extern const CsrBlock qle_rx_csrs;
void qle_rx_service(DeviceState *device);
void qle_rx_drop(QleState *s, const char *reason);

/* rx-context.c */
extern const CsrBlock qle_context_csrs, qle_user_csrs;
void qle_contexts_realize(QleState *s);
void qle_contexts_unrealize(QleState *s);
void qle_contexts_reset(QleState *s);
void qle_context_rewind(QleState *s, unsigned context);
/* Returns false if the packet must wait for room. */
bool qle_context_receive(QleState *s, QleArrival *arrival);

static inline bool qle_context_is_enabled(const QleState *s, unsigned context)
{
    return FIELD_EX64(s->rx.ctrl, RCV_CTRL, PORT_ENABLE) & BIT(context);
}

/* faults.c, inspect.c, vmstate.c */
extern const HfiFaultClass qle_fault_class;
void qle_inspect(HfiCard *card, QDict *sections, QDict *link);
extern const VMStateDescription vmstate_qle7140;

#endif
