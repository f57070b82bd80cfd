/*
 * Omni-Path HFI 100: PCI Express configuration space, and the retraining of
 * its link through a secondary bus reset.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_bridge.h"
#include "hw/pci/pcie.h"
#include "hfi1.h"

enum {
    CAP_PM = 0x40,
    CAP_EXPRESS = 0x70,
    CAP_MSIX = 0xb0,
    CAP_AER = 0x100,
    CAP_SECONDARY = 0x148,
    CAP_TPH = 0x178,
    /* The PCIe core's own registers, which tune the equalizer */
    PORT_LOGIC = 0x700,
    PORT_LOGIC_END = 0x900,
};

enum {
    SECONDARY_BYTES = 0x2c,
    SECONDARY_LANE_ERRORS = 8,
    TPH_BYTES = 0xc,
    TPH_CONTROL = 8,
    PM_VERSION = 3,
    ROM_BYTES = 128 * KiB,
    INTERRUPT_PIN_A = 1,
};

/* Latencies and sizes, as the capability codes them */
enum {
    PAYLOAD_256 = 1,
    L0S_ACCEPT_UNLIMITED = 7,
    L1_ACCEPT_8US = 3,
    L0S_EXIT_4US = 6,
    L1_EXIT_64US = 6,
};

#define DEVCTL_RESET (PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_NOSNOOP_EN | \
                      PCI_EXP_DEVCTL_READRQ_512B)
#define DEVCTL_WRITABLE (PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_PAYLOAD | \
                         PCI_EXP_DEVCTL_EXT_TAG | PCI_EXP_DEVCTL_NOSNOOP_EN | \
                         PCI_EXP_DEVCTL_READRQ)

static void set_link_speed(PCIDevice *dev, PCIExpLinkSpeed speed)
{
    pci_set_word_by_mask(dev->config + CAP_EXPRESS + PCI_EXP_LNKSTA,
                         PCI_EXP_LNKSTA_CLS, speed);
}

static bool check_speed(const Hfi1State *s, Error **errp)
{
    if (s->initial_speed > QEMU_PCI_EXP_LNK_8GT) {
        error_setg(errp, "pcie-speed must be 2_5, 5 or 8");
        return false;
    }
    return true;
}

static void init_express(PCIDevice *dev)
{
    uint8_t *cap = dev->config + CAP_EXPRESS;
    uint8_t *wmask = dev->wmask + CAP_EXPRESS;

    pcie_endpoint_cap_init(dev, CAP_EXPRESS);
    pcie_cap_fill_link_ep_usp(dev, QEMU_PCI_EXP_LNK_X16, QEMU_PCI_EXP_LNK_8GT);
    pcie_cap_deverr_init(dev);
    pcie_cap_lnkctl_init(dev);
    pcie_cap_flr_init(dev);

    pci_set_long_by_mask(cap + PCI_EXP_DEVCAP, PCI_EXP_DEVCAP_PAYLOAD,
                         PAYLOAD_256);
    pci_set_long_by_mask(cap + PCI_EXP_DEVCAP, PCI_EXP_DEVCAP_L0S,
                         L0S_ACCEPT_UNLIMITED);
    pci_set_long_by_mask(cap + PCI_EXP_DEVCAP, PCI_EXP_DEVCAP_L1,
                         L1_ACCEPT_8US);
    pci_long_test_and_set_mask(cap + PCI_EXP_DEVCAP, PCI_EXP_DEVCAP_EXT_TAG);
    pci_long_test_and_clear_mask(cap + PCI_EXP_LNKCAP, PCI_EXP_LNKCAP_ASPMS);
    pci_long_test_and_set_mask(cap + PCI_EXP_LNKCAP, PCI_EXP_LNKCAP_ASPM_L1);
    pci_set_long_by_mask(cap + PCI_EXP_LNKCAP, PCI_EXP_LNKCAP_L0SEL,
                         L0S_EXIT_4US);
    pci_set_long_by_mask(cap + PCI_EXP_LNKCAP, PCI_EXP_LNKCAP_L1EL,
                         L1_EXIT_64US);
    pci_word_test_and_set_mask(cap + PCI_EXP_LNKSTA, PCI_EXP_LNKSTA_SLC);

    pci_word_test_and_set_mask(wmask + PCI_EXP_DEVCTL, DEVCTL_WRITABLE);
    pci_word_test_and_set_mask(wmask + PCI_EXP_LNKCTL, PCI_EXP_LNKCTL_ASPMC);
    pci_word_test_and_set_mask(wmask + PCI_EXP_LNKCTL2, PCI_EXP_LNKCTL2_TLS);
}

static void init_power_management(PCIDevice *dev)
{
    pci_pm_init(dev, CAP_PM, &error_abort);
    pci_set_word(dev->config + CAP_PM + PCI_PM_PMC,
                 PM_VERSION | PCI_PM_CAP_PME_D0);
    pci_set_word(dev->config + CAP_PM + PCI_PM_CTRL, PCI_PM_CTRL_NO_SOFT_RESET);
    pci_set_word(dev->wmask + CAP_PM + PCI_PM_CTRL,
                 PCI_PM_CTRL_STATE_MASK | PCI_PM_CTRL_PME_ENABLE);
}

static void init_extended(PCIDevice *dev)
{
    pcie_aer_init(dev, PCI_ERR_VER, CAP_AER, PCI_ERR_SIZEOF, &error_abort);
    pcie_add_capability(dev, PCI_EXT_CAP_ID_SECPCI, 1, CAP_SECONDARY,
                        SECONDARY_BYTES);
    pci_set_long(dev->w1cmask + CAP_SECONDARY + SECONDARY_LANE_ERRORS,
                 UINT32_MAX);
    pcie_add_capability(dev, PCI_EXT_CAP_ID_TPH, 1, CAP_TPH, TPH_BYTES);
    pci_set_long(dev->wmask + CAP_TPH + TPH_CONTROL, UINT32_MAX);
}

static uint64_t rom_read(void *opaque, hwaddr addr, unsigned size)
{
    return UINT64_MAX;
}

static void rom_write(void *opaque, hwaddr addr, uint64_t value, unsigned size)
{
    hfi_guest_error(opaque, "write to the expansion ROM");
}

/* Erased: the real card's boot firmware is the vendor's. */
static const MemoryRegionOps rom_ops = {
    .read = rom_read,
    .write = rom_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
};

static bool init_msix(Hfi1State *s, Error **errp)
{
    PCIDevice *dev = PCI_DEVICE(s);

    if (msix_init(dev, HFI1_MSIX_VECTORS, &s->bar, 0, A_CCE_MSIX_TABLE,
                  &s->bar, 0, A_CCE_MSIX_PBA, CAP_MSIX, errp)) {
        return false;
    }
    /*
     * CCE_MSIX_PBA stands in for this region, which would split the page of
     * the interrupt registers and slow every access to them.
     */
    memory_region_set_enabled(&dev->msix_pba_mmio, false);
    for (unsigned vector = 0; vector < HFI1_MSIX_VECTORS; vector++) {
        msix_vector_use(dev, vector);
    }
    return true;
}

bool hfi1_pcie_realize(Hfi1State *s, Error **errp)
{
    PCIDevice *dev = PCI_DEVICE(s);

    if (!check_speed(s, errp)) {
        return false;
    }
    memory_region_init(&s->bar, OBJECT(s), "hfi1", HFI1_BAR_BYTES);
    /* Each new capability goes to the front of the list. */
    if (!init_msix(s, errp)) {
        return false;
    }
    init_express(dev);
    init_power_management(dev);
    init_extended(dev);
    pci_config_set_revision(dev->config, hfi1_revision(s));
    pci_config_set_interrupt_pin(dev->config, INTERRUPT_PIN_A);

    pci_register_bar(dev, 0, PCI_BASE_ADDRESS_MEM_TYPE_64, &s->bar);
    if (!dev->romfile) {
        memory_region_init_io(&s->rom, OBJECT(s), &rom_ops, s, "hfi1.rom",
                              ROM_BYTES);
        pci_register_bar(dev, PCI_ROM_SLOT, 0, &s->rom);
    }
    return true;
}

void hfi1_pcie_unrealize(Hfi1State *s)
{
    PCIDevice *dev = PCI_DEVICE(s);

    pcie_aer_exit(dev);
    pcie_cap_exit(dev);
    msix_uninit(dev, &s->bar, &s->bar);
}

static bool is_secondary_bus_reset(PCIDevice *dev)
{
    const PCIDevice *bridge = pci_bridge_get_device(pci_get_bus(dev));

    return bridge && (pci_get_word(bridge->config + PCI_BRIDGE_CONTROL) &
                      PCI_BRIDGE_CTL_BUS_RESET);
}

/* The driver armed the SerDes loader, and then reset the parent's bus. */
static void retrain(Hfi1State *s)
{
    PCIDevice *dev = PCI_DEVICE(s);
    unsigned target = pci_get_word(dev->config + CAP_EXPRESS +
                                   PCI_EXP_LNKCTL2) & PCI_EXP_LNKCTL2_TLS;

    set_link_speed(dev, CLAMP(target, QEMU_PCI_EXP_LNK_2_5GT,
                              QEMU_PCI_EXP_LNK_8GT));
    s->asic.pcie_host_status = FIELD_EX64(s->asic.pcie_host_cmd,
                                          ASIC_PCIE_SD_HOST_CMD, FUNCTIONS);
    s->asic.pcie_host_cmd = 0;
}

Hfi1ResetCause hfi1_pcie_reset(Hfi1State *s)
{
    PCIDevice *dev = PCI_DEVICE(s);
    uint8_t *cap = dev->config + CAP_EXPRESS;
    /* QEMU clears the request only after the reset that it causes. */
    bool is_flr = pci_get_word(cap + PCI_EXP_DEVCTL) & PCI_EXP_DEVCTL_BCR_FLR;

    pci_set_word(cap + PCI_EXP_DEVCTL, DEVCTL_RESET);
    if (is_flr) {
        return HFI1_FUNCTION_RESET;
    }
    pci_set_word(cap + PCI_EXP_LNKCTL, 0);
    if ((s->asic.pcie_host_cmd & R_ASIC_PCIE_SD_HOST_CMD_SBR_MODE_MASK) &&
        is_secondary_bus_reset(dev)) {
        retrain(s);
        return HFI1_RETRAINING_RESET;
    }
    set_link_speed(dev, s->initial_speed);
    pci_set_word_by_mask(cap + PCI_EXP_LNKCTL2, PCI_EXP_LNKCTL2_TLS,
                         s->initial_speed);
    memset(dev->config + PORT_LOGIC, 0, PORT_LOGIC_END - PORT_LOGIC);
    return HFI1_CARD_RESET;
}
