/*
 * What every card has: the QOM type that the chips derive from.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_CARD_H
#define HW_COMMON_CARD_H

#include "hw/pci/pci_device.h"
#include "traffic/capture.h"
#include "hw/common/fault.h"
#include "hw/common/log.h"
#include "hw/common/pacer.h"

#define TYPE_HFI_CARD "hfi-card"
OBJECT_DECLARE_TYPE(HfiCard, HfiCardClass, HFI_CARD)

enum {
    HFI_GUID_SERIAL_BITS = 24,
    HFI_MAX_STATISTICS = 32,
};

struct HfiCard {
    PCIDevice pci;

    uint64_t guid;
    CsrFile csrs;
    HfiDma dma;
    HfiPort port;
    HfiPacer pacer;
    HfiCapture capture;
    HfiFaults faults;
    VMChangeStateEntry *run_state;
    bool is_half_loaded;
    /* What the model counts and the real chip does not */
    uint64_t statistics[HFI_MAX_STATISTICS];
};

struct HfiCardClass {
    PCIDeviceClass parent_class;

    WireFabric fabric;
    uint64_t guid_prefix;       /* the rest is the serial number */
    const HfiFaultClass *faults;
    const char *const *statistic_names;     /* ends with NULL */
    HfiPacerOps pacer;

    bool (*realize)(HfiCard *card, Error **errp);
    void (*unrealize)(HfiCard *card);
    void (*service)(DeviceState *device);   /* see port.h */
    /* Adds the chip's own sections, and its own facts about the link. */
    void (*inspect)(HfiCard *card, QDict *sections, QDict *link);
};

/* For the chip's VMStateDescription */
int hfi_card_pre_save(void *card);
int hfi_card_pre_load(void *card);
void hfi_card_post_load(HfiCard *card);

/* card-work.c */

/*
 * For each region that is more than storage: a vCPU can decode an access just
 * before the card goes, and the monitor can make one after a refused load.
 */
bool hfi_card_accepts(void *opaque, hwaddr addr, unsigned size, bool is_write,
                      MemTxAttrs attrs);

/*
 * Ends each call into the card, but for its interrupt messages. Those come
 * last, since they may be aimed at anything, even the card's own reset.
 */
void hfi_card_finish(HfiCard *card);

/* Returns false if the packet must wait. */
typedef bool HfiReceiver(HfiCard *card, const RingPacket *packet);

/*
 * Offers the card what its lanes hold. A packet that must wait stays at the
 * head of its lane, and holds up no other. Returns whether one is waiting.
 */
bool hfi_card_receive(HfiCard *card, HfiReceiver *receive);

/* For a receiver: the first says whether a fault makes the packet wait. */
bool hfi_card_must_hold(HfiCard *card, const PacketHeader *header);
void hfi_card_received(HfiCard *card, const PacketHeader *header);

/* card-inspect.c */
void hfi_inspect_class_init(ObjectClass *oc);
/* For inspect(): appends a row that starts with this key. */
QDict *hfi_inspect_row(QList *list, const char *key, unsigned index);
void hfi_inspect_guid(QDict *dict, const char *key, uint64_t guid);

#endif
