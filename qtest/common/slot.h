/*
 * A card behind a root port, set up as firmware would.
 *
 * libqos cannot reach extended configuration space, so this uses ECAM.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_SLOT_H
#define QTEST_COMMON_SLOT_H

#include "hw/pci/pci_regs.h"
#include "common/machine.h"

/* The first extended capability, of the HFI 100 and of a root port */
enum { CAP_AER = 0x100 };

/* One function's configuration space */
typedef struct PciConfig {
    Machine *machine;
    uint64_t address;
} PciConfig;

uint32_t config_read(const PciConfig *config, unsigned offset, unsigned bytes);
void config_write(const PciConfig *config, unsigned offset, unsigned bytes,
                  uint32_t value);
unsigned config_find_capability(const PciConfig *config, unsigned id);

typedef struct Slot {
    Machine *machine;
    unsigned index;
    PciConfig port;
    PciConfig card;
    uint64_t bar;           /* where BAR 0 is */
    uint64_t msix_table;
    uint32_t *messages;     /* a word for each vector to write to */
} Slot;

/* Powers the slot and maps the card. Call it again after a machine reset. */
void slot_init(Slot *slot, Machine *machine, unsigned index);
void slot_set_bus_master(Slot *slot, bool enabled);

/* Both map the card again afterwards. */
void slot_function_reset(Slot *slot);
void slot_bus_reset(Slot *slot);

/* Writing SLOT_OFF there removes the card, even unasked. */
#define SLOT_OFF (PCI_EXP_SLTCTL_PWR_OFF | PCI_EXP_SLTCTL_PWR_IND_OFF)
uint64_t slot_power_switch(Slot *slot);
void slot_await_removal(Slot *slot, const char *id);
/* Releases a card that the host has asked for, and waits until it is gone. */
void slot_release(Slot *slot, const char *id);
void slot_unplug(Slot *slot, const char *id);

/* The root port's message for the card's correctable errors */
void slot_aim_error_reports(Slot *slot, uint64_t address, uint16_t data);

void slot_aim_msi(Slot *slot, uint64_t address, uint16_t data);
/* The one message is then taken as vector 0's. */
void slot_capture_msi(Slot *slot);

void slot_enable_msix(Slot *slot);
void slot_aim_vector(Slot *slot, unsigned vector, uint64_t address,
                     uint32_t data);
void slot_mask_vector(Slot *slot, unsigned vector, bool masked);
/* Aims a vector at its word in @messages. */
void slot_capture_vector(Slot *slot, unsigned vector);
/* Whether a captured vector has fired since the last call. */
bool slot_take_message(Slot *slot, unsigned vector);

#endif
