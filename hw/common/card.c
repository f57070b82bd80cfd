/*
 * What every card has: its properties and its life cycle.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/guest-random.h"
#include "system/runstate.h"
#include "hw/pci/pci_bridge.h"
#include "hw/common/card.h"

/*
 * Linux waits for this bit after a bus reset, and QEMU's ports keep it only
 * under native hot-plug, which is not q35's default.
 */
static void show_link_at_parent(PCIDevice *dev, bool active)
{
    PCIDevice *parent = pci_bridge_get_device(pci_get_bus(dev));

    if (parent && parent->exp.exp_cap) {
        pci_set_word_by_mask(parent->config + parent->exp.exp_cap +
                             PCI_EXP_LNKSTA, PCI_EXP_LNKSTA_DLLLA, active);
    }
}

static void card_reset_exit(Object *obj, ResetType type)
{
    show_link_at_parent(PCI_DEVICE(obj), true);
}

/* A state that was refused has left values that nothing has checked. */
static void reset_if_half_loaded(HfiCard *card)
{
    if (card->is_half_loaded) {
        card->is_half_loaded = false;
        card->pci.exp.aer_log.log_num = 0;
        hfi_port_forget_link(&card->port);
        pci_device_reset(&card->pci);
    }
}

static void run_state_changed(void *opaque, bool running, RunState state)
{
    if (running) {
        reset_if_half_loaded(opaque);
    }
}

int hfi_card_pre_save(void *card)
{
    reset_if_half_loaded(card);
    return 0;
}

int hfi_card_pre_load(void *card)
{
    HFI_CARD(card)->is_half_loaded = true;
    return 0;
}

void hfi_card_post_load(HfiCard *card)
{
    card->is_half_loaded = false;
}

static void card_exit(PCIDevice *dev)
{
    HfiCard *card = HFI_CARD(dev);

    show_link_at_parent(dev, false);
    qemu_del_vm_change_state_handler(card->run_state);
    hfi_capture_close(&card->capture);
    hfi_faults_finalize(&card->faults);
    hfi_pacer_unrealize(&card->pacer);
    HFI_CARD_GET_CLASS(card)->unrealize(card);
    csr_file_destroy(&card->csrs);
    hfi_port_unrealize(&card->port);
}

static void card_realize(PCIDevice *dev, Error **errp)
{
    ERRP_GUARD();
    const HfiCardClass *cc = HFI_CARD_GET_CLASS(dev);
    HfiCard *card = HFI_CARD(dev);
    uint32_t serial;

    if (!pci_bus_is_express(pci_get_bus(dev))) {
        error_setg(errp, "the card needs a PCI Express slot");
        error_append_hint(errp, "Use -M q35, and bus= a pcie-root-port.\n");
        return;
    }
    if (!card->guid) {
        qemu_guest_getrandom_nofail(&serial, sizeof(serial));
        card->guid = deposit64(cc->guid_prefix, 0, HFI_GUID_SERIAL_BITS,
                               serial);
    }
    card->port.fabric = cc->fabric;
    if (!hfi_port_realize(&card->port, DEVICE(dev), cc->service, errp)) {
        return;
    }
    if (!cc->realize(card, errp)) {
        hfi_port_unrealize(&card->port);
        return;
    }
    hfi_pacer_realize(&card->pacer, &card->port, &cc->pacer);
    card->run_state = qemu_add_vm_change_state_handler(run_state_changed, card);
    if (!hfi_faults_realize(&card->faults, errp) ||
        !hfi_capture_open(&card->capture, errp)) {
        card_exit(dev);
    }
}

static void card_config_write(PCIDevice *dev, uint32_t addr, uint32_t value,
                              int size)
{
    bool could_dma = hfi_dma_enabled(dev);

    pci_default_write_config(dev, addr, value, size);
    pcie_aer_write_config(dev, addr, value, size);
    pcie_cap_flr_write_config(dev, addr, value, size);
    if (!could_dma && hfi_dma_enabled(dev)) {
        hfi_port_kick(&HFI_CARD(dev)->port);
    }
}

static void card_instance_init(Object *obj)
{
    HfiCard *card = HFI_CARD(obj);

    card->dma.device = &card->pci;
    card->faults.class = HFI_CARD_GET_CLASS(obj)->faults;
    card->faults.port = &card->port;
    card->faults.csrs = &card->csrs;
    card->faults.dma = &card->dma;
}

static void card_finalize(Object *obj)
{
    hfi_faults_finalize(&HFI_CARD(obj)->faults);
}

static const Property card_properties[] = {
    DEFINE_PROP_CHR("chardev", HfiCard, port.chr),
    DEFINE_PROP_STRING("peer", HfiCard, port.peer_id),
    DEFINE_PROP_BOOL("shm", HfiCard, port.shm, true),
    DEFINE_PROP_UINT64("guid", HfiCard, guid, 0),
    DEFINE_PROP_STRING("capture", HfiCard, capture.path),
};

static void card_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(oc);

    pc->realize = card_realize;
    pc->exit = card_exit;
    pc->config_write = card_config_write;
    RESETTABLE_CLASS(oc)->phases.exit = card_reset_exit;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);

    device_class_set_props(dc, card_properties);
    hfi_port_describe_properties(oc);
    object_class_property_set_description(oc, "guid",
        "Node and port GUID; 0 picks one at random");
    object_class_property_set_description(oc, "capture",
        "File to write every packet to, for Wireshark");
    hfi_inspect_class_init(oc);
    hfi_faults_class_init(oc, offsetof(HfiCard, faults));
}

static const TypeInfo card_types[] = {
    {
        .name = TYPE_HFI_CARD,
        .parent = TYPE_PCI_DEVICE,
        .abstract = true,
        .instance_size = sizeof(HfiCard),
        .instance_init = card_instance_init,
        .instance_finalize = card_finalize,
        .class_size = sizeof(HfiCardClass),
        .class_init = card_class_init,
        .interfaces = (InterfaceInfo[]) { { INTERFACE_PCIE_DEVICE }, {} },
    },
};

DEFINE_TYPES(card_types)
