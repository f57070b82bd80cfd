/*
 * Either card, for the tests and fuzzers that treat them alike.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_CARD_H
#define QTEST_COMMON_CARD_H

#include "common/peer.h"
#include "common/slot.h"

#define SMALL_PACKET PACKET()
#define LARGE_PACKET PACKET(.payload_bytes = 4096)

typedef struct Card Card;

/* How far a card is from carrying traffic */
typedef enum CardStage {
    STAGE_ACTIVE,
    STAGE_PROBED,       /* the link is down */
    STAGE_POWERED,      /* it needs a probe */
    STAGE_UNPLUGGED,    /* only as a test leaves it */
} CardStage;

typedef struct CardType {
    const char *device;
    WireFabric fabric;
    uint64_t bar_bytes;
    size_t driver_bytes;

    uint64_t scratch;           /* a register that keeps what it is given */
    uint64_t alarm;             /* ones from there on raise an interrupt */
    const uint64_t *sizes;      /* of rings, and indexes; it ends with 0 */
    /* The greatest that are valid */
    unsigned last_pbc_length, last_context, last_tid;

    /* The first maps the card, and sets card->slot. */
    void (*attach)(Card *card, unsigned slot);
    void (*probe)(Card *card);
    /* Against the mock peer, if @other is NULL. */
    void (*link_up)(Card *card, Card *other);
    void (*expect_link_down)(Card *card);
    void (*reset_chip)(Card *card);

    /* Neither waits, and a large packet takes the card's way for bulk data. */
    void (*send)(Card *card, const Packet *packet);
    void (*send_with_length)(Card *card, const Packet *packet, unsigned length);
    bool (*has_packet)(Card *card);
    void (*expect)(Card *card, const Packet *packet);
    /* Gives the context a queue and a first TID, if it exists. */
    void (*prepare_expected)(Card *card, Packet *packet, unsigned context,
                             unsigned tid);

    /* Every address that the card has, and so every access that it makes */
    void (*aim_dma)(Card *card, uint64_t address);
    /* Every message, of which a packet that arrives then sends one */
    void (*aim_interrupts)(Card *card, uint64_t address, uint16_t data);
} CardType;

struct Card {
    const CardType *type;
    Machine *machine;
    Peer *peer;         /* NULL unless the cable leads to one */
    Slot *slot;
    void *driver;
    size_t first_byte;  /* of the memory that it has taken */
};

extern const CardType hfi1_card, qle7140_card;
extern const CardType *const card_types[2];

/* Probes the card, which already exists. */
Card *card_new(const CardType *type, Machine *machine, unsigned slot,
               Peer *peer);
void card_free(Card *card);
/* An Active "hfi0" in a new QEMU, cabled to a mock peer. */
Card *card_start(const CardType *type, PeerTransport transport,
                 const char *arguments);
/* Likewise up to @stage; @properties are for -device. */
Card *card_start_at(const CardType *type, PeerTransport transport,
                    const char *properties, CardStage stage);
void card_stop(Card *card);

/* Runs a test on such a card, or one that starts its own, for each type. */
void card_add_test(const char *path, void (*run)(Card *card));
void card_add_type_test(const char *path, void (*run)(const CardType *type));

/* Takes the steps from @stage to Active. A probe frees all its memory. */
void card_bring_up(Card *card, CardStage stage);
/* Likewise from any state, through a bus reset. */
void card_start_over(Card *card);

/* Offers packets both ways, and takes none. */
void card_push_traffic(Card *card);
void card_check_traffic(Card *card);
/* Starts over, overlooks what was logged, and checks traffic. */
void card_check_recovery(Card *card);

static inline uint64_t card_read(Card *card, uint64_t csr)
{
    return qtest_readq(card->machine->qts, card->slot->bar + csr);
}

static inline void card_write(Card *card, uint64_t csr, uint64_t value)
{
    qtest_writeq(card->machine->qts, card->slot->bar + csr, value);
}

#endif
