/*
 * Omni-Path HFI 100: the QOM type, its properties and its life cycle.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "hw/core/qdev-prop-internal.h"
#include "hfi1.h"

#define PCI_CLASS_NETWORK_FABRIC 0x0208

/* Intel's OUI, then the product */
#define GUID_PREFIX 0x0011750101000000ull

static bool hfi1_realize(HfiCard *card, Error **errp)
{
    if (!hfi1_pcie_realize(HFI1(card), errp)) {
        return false;
    }
    if (!hfi1_chip_realize(HFI1(card), errp)) {
        hfi1_pcie_unrealize(HFI1(card));
        return false;
    }
    return true;
}

static void hfi1_unrealize(HfiCard *card)
{
    hfi1_chip_unrealize(HFI1(card));
    hfi1_pcie_unrealize(HFI1(card));
}

static void hfi1_reset_hold(Object *obj, ResetType type)
{
    Hfi1State *s = HFI1(obj);

    hfi1_chip_reset(s, hfi1_pcie_reset(s));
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
    DEFINE_PROP_SIGNED("stepping", Hfi1State, stepping, HFI1_STEPPING_B1,
                       stepping_property, Hfi1Stepping),
    DEFINE_PROP_PCIE_LINK_SPEED("pcie-speed", Hfi1State, initial_speed,
                                PCIE_LINK_SPEED_8),
    DEFINE_PROP_SIGNED("medium", Hfi1State, medium, QSFP_COPPER,
                       medium_property, QsfpMedium),
};

static void describe_properties(ObjectClass *oc)
{
    object_class_property_set_description(oc, "stepping",
        "Silicon revision: B1, or A0 for the driver's errata paths");
    object_class_property_set_description(oc, "pcie-speed",
        "GT/s at which PCI Express first trains: 8, or 5 or 2_5 for the "
        "driver to retrain it");
    object_class_property_set_description(oc, "medium",
        "What the cable's QSFP module says it is: copper or optical");
}

static void hfi1_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(oc);
    HfiCardClass *cc = HFI_CARD_CLASS(oc);

    pc->vendor_id = PCI_VENDOR_ID_INTEL;
    pc->device_id = HFI1_DEVICE_ID;
    pc->subsystem_vendor_id = PCI_VENDOR_ID_INTEL;
    pc->subsystem_id = HFI1_DEVICE_ID;
    pc->class_id = PCI_CLASS_NETWORK_FABRIC;
    RESETTABLE_CLASS(oc)->phases.hold = hfi1_reset_hold;

    dc->desc = "Intel Omni-Path HFI 100";
    dc->vmsd = &vmstate_hfi1;
    device_class_set_props(dc, hfi1_properties);
    describe_properties(oc);

    cc->fabric = WIRE_FABRIC_OMNI_PATH;
    cc->guid_prefix = GUID_PREFIX;
    cc->faults = &hfi1_fault_class;
    cc->statistic_names = hfi1_statistic_names;
    cc->pacer = (HfiPacerOps) { hfi1_rx_poll, hfi1_sdma_report_idle };
    cc->realize = hfi1_realize;
    cc->unrealize = hfi1_unrealize;
    cc->service = hfi1_chip_service;
    cc->inspect = hfi1_inspect;
}

static const TypeInfo hfi1_types[] = {
    {
        .name = TYPE_HFI1,
        .parent = TYPE_HFI_CARD,
        .instance_size = sizeof(Hfi1State),
        .class_init = hfi1_class_init,
    },
};

DEFINE_TYPES(hfi1_types)
