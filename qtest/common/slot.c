/*
 * A card behind a root port, set up as firmware would.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/atomic.h"
#include "qemu/bswap.h"
#include "qemu/units.h"
#include "common/slot.h"

#define ECAM 0xb0000000
#define WINDOWS 0xc0000000
#define WINDOW_BYTES (128 * MiB)
#define CONFIG_ENABLE 0x80000000

enum {
    CONFIG_ADDRESS_PORT = 0xcf8,
    CONFIG_DATA_PORT = 0xcfc,
    MCH_PCIEXBAR = 0x60,
    PCIEXBAR_ENABLE = 1,
    ECAM_DEVICE_SHIFT = 15,
    ECAM_BUS_SHIFT = 20,
    WINDOW_SHIFT = 16,
    MESSAGE_DATA = 0x4d00,
};

uint32_t config_read(const PciConfig *config, unsigned offset, unsigned bytes)
{
    uint32_t value = 0;

    qtest_memread(config->machine->qts, config->address + offset, &value,
                  bytes);
    return le32_to_cpu(value);
}

void config_write(const PciConfig *config, unsigned offset, unsigned bytes,
                  uint32_t value)
{
    cpu_to_le32s(&value);
    qtest_memwrite(config->machine->qts, config->address + offset, &value,
                   bytes);
}

static void config_set_bits(const PciConfig *config, unsigned offset,
                            uint16_t bits, bool set)
{
    uint16_t others = config_read(config, offset, 2) & ~bits;

    config_write(config, offset, 2, others | (set ? bits : 0));
}

unsigned config_find_capability(const PciConfig *config, unsigned id)
{
    unsigned offset = config_read(config, PCI_CAPABILITY_LIST, 1);

    while (config_read(config, offset + PCI_CAP_LIST_ID, 1) != id) {
        offset = config_read(config, offset + PCI_CAP_LIST_NEXT, 1);
        g_assert_true(offset && offset != UINT8_MAX);
    }
    return offset;
}

static unsigned express(const PciConfig *config, unsigned offset)
{
    return config_find_capability(config, PCI_CAP_ID_EXP) + offset;
}

static void map_card(Slot *slot)
{
    config_write(&slot->card, PCI_BASE_ADDRESS_0, 4, slot->bar);
    config_write(&slot->card, PCI_COMMAND, 2,
                 PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
}

void slot_init(Slot *slot, Machine *machine, unsigned index)
{
    QTestState *qts = machine->qts;
    const PciConfig *port = &slot->port;
    unsigned bus = index + 1;

    *slot = (Slot) {
        machine, index,
        .port = { machine, ECAM + ((MACHINE_FIRST_PORT + index) <<
                                   ECAM_DEVICE_SHIFT) },
        .card = { machine, ECAM + (bus << ECAM_BUS_SHIFT) },
        .bar = WINDOWS + index * WINDOW_BYTES,
        .messages = machine_alloc(machine, (PCI_MSIX_FLAGS_QSIZE + 1) *
                                           sizeof(uint32_t)),
    };
    qtest_outl(qts, CONFIG_ADDRESS_PORT, CONFIG_ENABLE | MCH_PCIEXBAR);
    qtest_outl(qts, CONFIG_DATA_PORT, ECAM | PCIEXBAR_ENABLE);

    config_write(port, PCI_SECONDARY_BUS, 1, bus);
    config_write(port, PCI_SUBORDINATE_BUS, 1, bus);
    config_write(port, PCI_MEMORY_BASE, 2, slot->bar >> WINDOW_SHIFT);
    config_write(port, PCI_MEMORY_LIMIT, 2,
                 (slot->bar + WINDOW_BYTES - 1) >> WINDOW_SHIFT);
    config_write(port, PCI_COMMAND, 2, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
    config_write(port, express(port, PCI_EXP_SLTCTL), 2,
                 PCI_EXP_SLTCTL_PWR_IND_ON);
    map_card(slot);
}

void slot_set_bus_master(Slot *slot, bool enabled)
{
    config_set_bits(&slot->card, PCI_COMMAND, PCI_COMMAND_MASTER, enabled);
}

void slot_function_reset(Slot *slot)
{
    config_set_bits(&slot->card, express(&slot->card, PCI_EXP_DEVCTL),
                    PCI_EXP_DEVCTL_BCR_FLR, true);
    map_card(slot);
}

void slot_bus_reset(Slot *slot)
{
    config_write(&slot->port, PCI_BRIDGE_CONTROL, 2, PCI_BRIDGE_CTL_BUS_RESET);
    config_write(&slot->port, PCI_BRIDGE_CONTROL, 2, 0);
    map_card(slot);
}

uint64_t slot_power_switch(Slot *slot)
{
    return slot->port.address + express(&slot->port, PCI_EXP_SLTCTL);
}

void slot_release(Slot *slot, const char *id)
{
    qtest_writew(slot->machine->qts, slot_power_switch(slot), SLOT_OFF);
    slot_await_removal(slot, id);
}

void slot_await_removal(Slot *slot, const char *id)
{
    for (bool gone = false; !gone;) {
        /* A card's child devices are announced too. */
        g_autoptr(QDict) event = qtest_qmp_eventwait_ref(slot->machine->qts,
                                                         "DEVICE_DELETED");

        gone = !g_strcmp0(qdict_get_try_str(qdict_get_qdict(event, "data"),
                                            "device"), id);
    }
}

void slot_unplug(Slot *slot, const char *id)
{
    qtest_qmp_device_del_send(slot->machine->qts, id);
    slot_release(slot, id);
}

void slot_aim_msi(Slot *slot, uint64_t address, uint16_t data)
{
    unsigned msi = config_find_capability(&slot->card, PCI_CAP_ID_MSI);

    config_write(&slot->card, msi + PCI_MSI_ADDRESS_LO, 4, address);
    config_write(&slot->card, msi + PCI_MSI_DATA_64, 2, data);
    config_write(&slot->card, msi + PCI_MSI_FLAGS, 2, PCI_MSI_FLAGS_ENABLE);
}

void slot_capture_msi(Slot *slot)
{
    slot_aim_msi(slot, machine_address(slot->machine, slot->messages),
                 MESSAGE_DATA);
}

void slot_aim_error_reports(Slot *slot, uint64_t address, uint16_t data)
{
    const PciConfig *port = &slot->port;
    /* The root port's own table, beyond every card's window */
    Slot own = {
        slot->machine, .card = *port,
        .bar = WINDOWS + MACHINE_SLOTS * (uint64_t)WINDOW_BYTES,
    };

    map_card(&own);
    slot_enable_msix(&own);
    slot_aim_vector(&own, 0, address, data);
    config_write(port, CAP_AER + PCI_ERR_ROOT_COMMAND, 4,
                 PCI_ERR_ROOT_CMD_COR_EN);
    config_write(port, PCI_BRIDGE_CONTROL, 2, PCI_BRIDGE_CTL_SERR);
    config_set_bits(port, express(port, PCI_EXP_DEVCTL), PCI_EXP_DEVCTL_CERE,
                    true);
    config_set_bits(&slot->card, express(&slot->card, PCI_EXP_DEVCTL),
                    PCI_EXP_DEVCTL_CERE, true);
}

void slot_enable_msix(Slot *slot)
{
    unsigned msix = config_find_capability(&slot->card, PCI_CAP_ID_MSIX);

    slot->msix_table = slot->bar +
        config_read(&slot->card, msix + PCI_MSIX_TABLE, 4);
    config_write(&slot->card, msix + PCI_MSIX_FLAGS, 2, PCI_MSIX_FLAGS_ENABLE);
}

static uint64_t msix_entry(const Slot *slot, unsigned vector)
{
    return slot->msix_table + vector * PCI_MSIX_ENTRY_SIZE;
}

void slot_mask_vector(Slot *slot, unsigned vector, bool masked)
{
    qtest_writel(slot->machine->qts,
                 msix_entry(slot, vector) + PCI_MSIX_ENTRY_VECTOR_CTRL,
                 masked ? PCI_MSIX_ENTRY_CTRL_MASKBIT : 0);
}

void slot_aim_vector(Slot *slot, unsigned vector, uint64_t address,
                     uint32_t data)
{
    QTestState *qts = slot->machine->qts;
    uint64_t entry = msix_entry(slot, vector);

    qtest_writeq(qts, entry + PCI_MSIX_ENTRY_LOWER_ADDR, address);
    qtest_writel(qts, entry + PCI_MSIX_ENTRY_DATA, data);
    slot_mask_vector(slot, vector, false);
}

void slot_capture_vector(Slot *slot, unsigned vector)
{
    slot->messages[vector] = 0;
    slot_aim_vector(slot, vector,
                    machine_address(slot->machine, &slot->messages[vector]),
                    MESSAGE_DATA + vector);
}

bool slot_take_message(Slot *slot, unsigned vector)
{
    return qatomic_xchg(&slot->messages[vector], 0) == MESSAGE_DATA + vector;
}
