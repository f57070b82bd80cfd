/*
 * Omni-Path HFI 100: the QOM type, its properties and its life cycle.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/guest-random.h"
#include "hw/qdev-properties.h"
#include "hw/core/qdev-prop-internal.h"
#include "hfi1.h"

#define PCI_CLASS_NETWORK_FABRIC 0x0208

/* Intel's OUI, then the product. The rest is the serial number. */
#define GUID_PREFIX 0x0011750101000000ull
#define GUID_SERIAL_BITS 24

static uint64_t random_guid(void)
{
    uint32_t serial;

    qemu_guest_getrandom_nofail(&serial, sizeof(serial));
    return deposit64(GUID_PREFIX, 0, GUID_SERIAL_BITS, serial);
}

static void hfi1_exit(PCIDevice *dev)
{
    Hfi1State *s = HFI1(dev);

    hfi_capture_close(&s->capture);
    hfi_faults_finalize(&s->faults);
    hfi1_chip_unrealize(s);
    hfi1_pcie_unrealize(s);
    hfi_port_unrealize(&s->port);
}

static void hfi1_realize(PCIDevice *dev, Error **errp)
{
    Hfi1State *s = HFI1(dev);

    s->guid = s->guid ?: random_guid();
    if (!hfi_port_realize(&s->port, DEVICE(s), hfi1_chip_service, errp)) {
        return;
    }
    if (!hfi1_pcie_realize(s, errp)) {
        hfi_port_unrealize(&s->port);
        return;
    }
    hfi1_chip_realize(s);
    if (!hfi_faults_realize(&s->faults, errp) ||
        !hfi_capture_open(&s->capture, errp)) {
        hfi1_exit(dev);
    }
}

static void hfi1_instance_init(Object *obj)
{
    Hfi1State *s = HFI1(obj);

    s->dma.device = PCI_DEVICE(s);
    s->faults = (HfiFaults) { &hfi1_fault_class, &s->port, &s->csrs, &s->dma };
}

static void hfi1_instance_finalize(Object *obj)
{
    hfi_faults_finalize(&HFI1(obj)->faults);
}

static void hfi1_reset_hold(Object *obj, ResetType type)
{
    Hfi1State *s = HFI1(obj);

    hfi1_chip_reset(s, hfi1_pcie_reset(s));
}

static void hfi1_config_write(PCIDevice *dev, uint32_t addr, uint32_t value,
                              int size)
{
    bool could_dma = hfi_dma_enabled(dev);

    pci_default_write_config(dev, addr, value, size);
    pcie_aer_write_config(dev, addr, value, size);
    pcie_cap_flr_write_config(dev, addr, value, size);
    if (!could_dma && hfi_dma_enabled(dev)) {
        hfi_port_kick(&HFI1(dev)->port);
    }
}

static char *get_cable_mode(Object *obj, Error **errp)
{
    return g_strdup(hfi_port_cable_mode(&HFI1(obj)->port));
}

#define ENUM_PROPERTY_INFO(type_name, names) { \
    .type = type_name, \
    .enum_table = &(const QEnumLookup) { names, .size = ARRAY_SIZE(names) }, \
    .get = qdev_propinfo_get_enum, \
    .set = qdev_propinfo_set_enum, \
    .set_default_value = qdev_propinfo_set_default_value_enum, \
}

static const char *const stepping_names[] = {
    [HFI1_STEPPING_A0] = "A0", [HFI1_STEPPING_B1] = "B1",
};
static const PropertyInfo stepping_property =
    ENUM_PROPERTY_INFO("Hfi1Stepping", stepping_names);

static const char *const medium_names[] = {
    [QSFP_COPPER] = "copper", [QSFP_OPTICAL] = "optical",
};
static const PropertyInfo medium_property =
    ENUM_PROPERTY_INFO("QsfpMedium", medium_names);

static const Property hfi1_properties[] = {
    DEFINE_PROP_CHR("chardev", Hfi1State, port.chr),
    DEFINE_PROP_STRING("peer", Hfi1State, port.peer_id),
    DEFINE_PROP_BOOL("shm", Hfi1State, port.shm, true),
    DEFINE_PROP_UINT64("guid", Hfi1State, guid, 0),
    DEFINE_PROP_STRING("capture", Hfi1State, capture.path),
    DEFINE_PROP_SIGNED("stepping", Hfi1State, stepping, HFI1_STEPPING_B1,
                       stepping_property, Hfi1Stepping),
    DEFINE_PROP_PCIE_LINK_SPEED("pcie-speed", Hfi1State, initial_speed,
                                PCIE_LINK_SPEED_8),
    DEFINE_PROP_SIGNED("medium", Hfi1State, medium, QSFP_COPPER,
                       medium_property, QsfpMedium),
};

static void describe_properties(ObjectClass *oc)
{
    hfi_port_describe_properties(oc);
    object_class_property_set_description(oc, "guid",
        "Node and port GUID; 0 picks one at random");
    object_class_property_set_description(oc, "capture",
        "File to write every packet to, for Wireshark");
    object_class_property_set_description(oc, "stepping",
        "Silicon revision: B1, or A0 for the driver's errata paths");
    object_class_property_set_description(oc, "pcie-speed",
        "GT/s at which PCI Express first trains: 8, or 5 or 2_5 for the "
        "driver to retrain it");
    object_class_property_set_description(oc, "medium",
        "What the cable's QSFP module says it is: copper or optical");
    object_class_property_set_description(oc, "cable-mode",
        "How the cable carries packets now (read-only)");
}

static void hfi1_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(oc);

    pc->realize = hfi1_realize;
    pc->exit = hfi1_exit;
    pc->config_write = hfi1_config_write;
    pc->vendor_id = PCI_VENDOR_ID_INTEL;
    pc->device_id = HFI1_DEVICE_ID;
    pc->subsystem_vendor_id = PCI_VENDOR_ID_INTEL;
    pc->subsystem_id = HFI1_DEVICE_ID;
    pc->class_id = PCI_CLASS_NETWORK_FABRIC;
    RESETTABLE_CLASS(oc)->phases.hold = hfi1_reset_hold;

    dc->desc = "Intel Omni-Path HFI 100";
    dc->vmsd = &vmstate_hfi1;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    device_class_set_props(dc, hfi1_properties);
    object_class_property_add_str(oc, "cable-mode", get_cable_mode, NULL);
    describe_properties(oc);
    hfi1_statistics_class_init(oc);
    hfi1_inspect_class_init(oc);
    hfi_faults_class_init(oc, offsetof(Hfi1State, faults));
}

static const TypeInfo hfi1_types[] = {
    {
        .name = TYPE_HFI1,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(Hfi1State),
        .instance_init = hfi1_instance_init,
        .instance_finalize = hfi1_instance_finalize,
        .class_init = hfi1_class_init,
        .interfaces = (InterfaceInfo[]) { { INTERFACE_PCIE_DEVICE }, {} },
    },
};

DEFINE_TYPES(hfi1_types)
