/*
 * Making a card misbehave on request; docs/faults.md is the manual.
 *
 * A kind of fault is a table row: its keys and what it does. Parsing, help and
 * the choice of moment are the same for all kinds and all cards.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_FAULT_H
#define HW_COMMON_FAULT_H

#include "hw/common/csr.h"
#include "hw/common/dma.h"
#include "traffic/impair.h"
#include "hw/common/port.h"

#define HFI_FAULT_KEYS 6
#define HFI_FAULT_QUEUES 160

typedef struct HfiFault HfiFault;
typedef struct HfiFaults HfiFaults;

typedef enum HfiFaultKeyType {
    HFI_KEY_NUMBER,     /* from 0 to @max */
    HFI_KEY_RATE,
    HFI_KEY_CHOICE,     /* its number is the place in @choices */
    HFI_KEY_TEXT,       /* the kind checks it */
} HfiFaultKeyType;

typedef struct HfiFaultKey {
    const char *name;
    HfiFaultKeyType type;
    uint64_t max;
    const char *const *choices;     /* ends with NULL */
    const char *preset;     /* the value when none is given, if there is one */
    bool required;
} HfiFaultKey;

extern const char *const hfi_fault_off_on[];

#define HFI_NUMBER_KEY(key, limit, value) \
    { key, HFI_KEY_NUMBER, .max = (limit), .preset = (value) }
#define HFI_CHOICE_KEY(key, names, value) \
    { key, HFI_KEY_CHOICE, .choices = (names), .preset = (value) }
#define HFI_COUNT_KEY HFI_NUMBER_KEY("count", UINT32_MAX, "1")

typedef struct HfiFaultKind {
    const char *name;
    const char *help;
    void (*apply)(const HfiFault *fault);
    HfiFaultKey keys[HFI_FAULT_KEYS];
    /* For what the keys' types cannot check; called before arming. */
    bool (*check)(const HfiFault *fault, Error **errp);
    /* Whether the card's state allows it now. */
    bool (*is_possible)(const HfiFault *fault, Error **errp);
    size_t arg;
} HfiFaultKind;

typedef struct HfiFaultValue {
    char *text;     /* NULL if it was not given and has no preset */
    uint64_t number;
} HfiFaultValue;

typedef enum HfiFaultEvent {
    HFI_ON_NOTHING,
    HFI_ON_SEND,
    HFI_ON_RECEIVE,
    HFI_ON_READ,
    HFI_ON_WRITE,
} HfiFaultEvent;

struct HfiFault {
    HfiFaults *owner;
    const HfiFaultKind *kind;
    HfiFaultValue values[HFI_FAULT_KEYS];

    /* It waits for the event, then for the delay, and is then due. */
    HfiFaultEvent event;
    CsrName reg;
    uint64_t match;
    uint64_t mask;
    uint64_t to_pass;   /* matching events before the one that it waits for */
    uint64_t delay_us;
    QEMUTimer *timer;
    bool due;
};

/* Each number is how many more are to be hit. */
typedef struct HfiQueueFaults {
    uint32_t overflows;
    uint32_t flagged_entries;
    uint64_t flags;
    bool seems_full;
} HfiQueueFaults;

typedef struct HfiCounterAlias {
    const char *name;
    const char *reg;
} HfiCounterAlias;

/* What a type of card adds. Each list ends with an empty row. */
typedef struct HfiFaultClass {
    const HfiFaultKind *kinds;
    const HfiCounterAlias *counters;
    const uint64_t *rhf_flags;      /* in the order of their names */
    void (*clear)(DeviceState *device);     /* if it keeps any of its own */
} HfiFaultClass;

struct HfiFaults {
    const HfiFaultClass *class;
    HfiPort *port;
    CsrFile *csrs;
    HfiDma *dma;
    QObject *initial;       /* asked for before the card was realized */

    GPtrArray *armed;
    bool any_due;
    bool watches_packets;

    HfiPacketRule rules[HFI_IMPAIRMENTS];
    uint64_t delay_us;
    int64_t delayed_until_us[RING_LANES];   /* 0 unless a packet is waiting */
    QEMUTimer *delay_timer;
    bool egress_held;
    bool shows_occupancy;
    uint8_t *altered;       /* a copy of the packet last changed */

    HfiQueueFaults queues[HFI_FAULT_QUEUES];
    uint32_t lost_interrupts;
    int lost_source;        /* or -1 for any */
};

static inline bool hfi_fault_strikes(uint32_t *left)
{
    return unlikely(*left) && (*left)--;
}

static inline bool hfi_faults_lose_interrupt(HfiFaults *faults, int source)
{
    return (faults->lost_source < 0 || faults->lost_source == source) &&
           hfi_fault_strikes(&faults->lost_interrupts);
}

/* fault-queues.c, and the rows that a card lists them by */
void hfi_fault_flag_entries(const HfiFault *fault);
void hfi_fault_stall_queue(const HfiFault *fault);
void hfi_fault_overflow_queue(const HfiFault *fault);
void hfi_fault_lose_interrupts(const HfiFault *fault);

#define HFI_CONTEXT_KEY(contexts) HFI_NUMBER_KEY("context", (contexts) - 1, "0")

#define HFI_RHF_ERROR_FAULT(contexts, flag_names) \
    { "rhf-error", "Header queue entries have an error flag", \
      hfi_fault_flag_entries, \
      { HFI_CONTEXT_KEY(contexts), HFI_CHOICE_KEY("flag", flag_names, "icrc"), \
        HFI_COUNT_KEY } }
#define HFI_RX_STALL_FAULT(contexts) \
    { "rx-stall", "A header queue acts as if it were full", \
      hfi_fault_stall_queue, { HFI_CONTEXT_KEY(contexts) }, .arg = true }
#define HFI_RX_RESUME_FAULT(contexts) \
    { "rx-resume", "It takes packets again", hfi_fault_stall_queue, \
      { HFI_CONTEXT_KEY(contexts) } }
#define HFI_RX_OVERFLOW_FAULT(contexts) \
    { "rx-overflow", "A header queue overflows, even if it would hold", \
      hfi_fault_overflow_queue, { HFI_CONTEXT_KEY(contexts), HFI_COUNT_KEY } }

#define HFI_LOST_INTERRUPT_FAULT(sources) \
    { "lost-interrupt", "A source is set, and its message never comes", \
      hfi_fault_lose_interrupts, \
      { HFI_NUMBER_KEY("source", (sources) - 1, NULL), HFI_COUNT_KEY } }

/* @offset is that of the HfiFaults in the device. */
void hfi_faults_class_init(ObjectClass *oc, size_t offset);
bool hfi_faults_realize(HfiFaults *faults, Error **errp);
void hfi_faults_finalize(HfiFaults *faults);
void hfi_faults_clear(HfiFaults *faults);
QDict *hfi_faults_inspect(const HfiFaults *faults);

/* Applies those that are due. The card calls this between pieces of work. */
void hfi_faults_fire(HfiFaults *faults);

void *hfi_fault_device(const HfiFault *fault);
const char *hfi_fault_text(const HfiFault *fault, const char *key);
uint64_t hfi_fault_number(const HfiFault *fault, const char *key);

typedef enum HfiSendResult {
    HFI_SEND_STALLED,
    HFI_SEND_DONE,
    HFI_SEND_MARKED,
    HFI_SEND_LOST,
} HfiSendResult;

HfiSendResult hfi_faults_send(HfiFaults *faults, unsigned lane,
                              RingPacket *packet, const PacketHeader *header);

/* Puts a packet on the cable, and leaves @packet as it went out. */
static inline HfiSendResult hfi_send(HfiFaults *faults, unsigned lane,
                                     RingPacket *packet,
                                     const PacketHeader *header)
{
    if (unlikely(faults->watches_packets)) {
        return hfi_faults_send(faults, lane, packet, header);
    }
    return cable_send(faults->port->cable, lane, packet) ? HFI_SEND_DONE :
           HFI_SEND_STALLED;
}

/*
 * An event may be offered many times before it happens. If the offer returns
 * true, a fault is due first.
 */
bool hfi_faults_offer_packet(HfiFaults *faults, HfiFaultEvent event,
                             const PacketHeader *header);
void hfi_faults_count_packet(HfiFaults *faults, HfiFaultEvent event,
                             const PacketHeader *header);

#endif
