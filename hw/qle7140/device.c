/*
 * InfiniPath QLE7140: the QOM type, and its PCI Express function.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/pci/msi.h"
#include "hw/pci/pci_bus.h"
#include "qle7140.h"

#define PCI_CLASS_SERIAL_INFINIBAND 0x0c06
#define PCI_REVISION 2
#define PM_VERSION 2

/* PathScale's OUI */
#define GUID_PREFIX 0x0011750000000000ull

enum { CAP_PM = 0x40, CAP_MSI = 0x50, CAP_EXPRESS = 0x70, CAP_AER = 0x100 };

static const char *const statistic_names[QLE_STATISTICS + 1] = {
    [QLE_STAT_PIO_PACKETS] = "pio-packets",
    [QLE_STAT_LARGE_BUFFERS] = "large-buffers",
    [QLE_STAT_WATCHED_BUFFERS] = "watched-buffers",
    [QLE_STAT_EXPECTED_PACKETS] = "expected-packets",
    [QLE_STAT_PSM_EAGER_PACKETS] = "psm-eager-packets",
    [QLE_STAT_IB_PACKETS] = "ib-packets",
    [QLE_STAT_HEADER_QUEUE_WRAPS] = "header-queue-wraps",
    [QLE_STAT_EAGER_WRAPS] = "eager-wraps",
    [QLE_STAT_RECEIVE_STALLS] = "receive-stalls",
    [QLE_STAT_RECEIVE_DROPS] = "receive-drops",
    [QLE_STAT_LINK_UPS] = "link-ups",
};

static void uninit_capabilities(PCIDevice *dev)
{
    pcie_aer_exit(dev);
    pcie_cap_exit(dev);
    msi_uninit(dev);
}

/* Each new capability goes to the front of the list. */
static bool init_capabilities(PCIDevice *dev, Error **errp)
{
    if (msi_init(dev, CAP_MSI, 1, true, false, errp)) {
        return false;
    }
    pcie_endpoint_cap_init(dev, CAP_EXPRESS);
    pcie_cap_fill_link_ep_usp(dev, QEMU_PCI_EXP_LNK_X8,
                              QEMU_PCI_EXP_LNK_2_5GT);
    pcie_cap_deverr_init(dev);
    pci_pm_init(dev, CAP_PM, &error_abort);
    pci_set_word(dev->config + CAP_PM + PCI_PM_PMC, PM_VERSION);
    pci_set_word(dev->wmask + CAP_PM + PCI_PM_CTRL, PCI_PM_CTRL_STATE_MASK);
    pcie_aer_init(dev, PCI_ERR_VER, CAP_AER, PCI_ERR_SIZEOF, &error_abort);
    return true;
}

static bool qle_realize(HfiCard *card, Error **errp)
{
    QleState *s = QLE7140(card);

    if (pci_bus_is_root(pci_get_bus(&card->pci))) {
        error_setg(errp, "the card needs bus= a pcie-root-port, since its "
                   "driver crashes on the root bus");
        return false;
    }
    if (!init_capabilities(&card->pci, errp)) {
        return false;
    }
    memory_region_init(&s->bar, OBJECT(s), TYPE_QLE7140, QLE_BAR_BYTES);
    if (!qle_chip_realize(s, errp)) {
        uninit_capabilities(&card->pci);
        return false;
    }
    pci_register_bar(&card->pci, 0, PCI_BASE_ADDRESS_MEM_TYPE_64, &s->bar);
    return true;
}

static void qle_unrealize(HfiCard *card)
{
    qle_chip_unrealize(QLE7140(card));
    uninit_capabilities(&card->pci);
}

static void qle_reset_hold(Object *obj, ResetType type)
{
    pcie_cap_deverr_reset(PCI_DEVICE(obj));
    qle_chip_reset(QLE7140(obj));
}

static void qle_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(oc);
    HfiCardClass *cc = HFI_CARD_CLASS(oc);

    pc->vendor_id = QLE_VENDOR_ID;
    pc->device_id = QLE_DEVICE_ID;
    pc->subsystem_vendor_id = QLE_VENDOR_ID;
    pc->subsystem_id = QLE_DEVICE_ID;
    pc->revision = PCI_REVISION;
    pc->class_id = PCI_CLASS_SERIAL_INFINIBAND;
    RESETTABLE_CLASS(oc)->phases.hold = qle_reset_hold;

    dc->desc = "QLogic InfiniPath QLE7140";
    dc->vmsd = &vmstate_qle7140;

    cc->fabric = WIRE_FABRIC_INFINIBAND;
    cc->guid_prefix = GUID_PREFIX;
    cc->faults = &qle_fault_class;
    cc->statistic_names = statistic_names;
    cc->pacer.poll = qle_rx_service;
    cc->realize = qle_realize;
    cc->unrealize = qle_unrealize;
    cc->service = qle_chip_service;
    cc->inspect = qle_inspect;
}

static const TypeInfo qle_types[] = {
    {
        .name = TYPE_QLE7140,
        .parent = TYPE_HFI_CARD,
        .instance_size = sizeof(QleState),
        .class_init = qle_class_init,
    },
};

DEFINE_TYPES(qle_types)
