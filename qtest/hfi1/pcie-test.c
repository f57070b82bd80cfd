/*
 * The HFI 100 on PCI Express: identity, resets and retraining.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

/* Where a real card has them */
enum {
    CAP_PM = 0x40, CAP_EXPRESS = 0x70, CAP_MSIX = 0xb0,
    CAP_SECONDARY = 0x148, CAP_TPH = 0x178, EQUALIZER_CONTROL = 0x890,
};

enum { MARK = 0x5a5a };

#define assert_config(hfi, offset, bytes, mask, value) \
    g_assert_cmphex((config_read(&(hfi)->slot.card, offset, bytes) & \
                     (mask)) >> ctz32(mask), ==, value)
#define assert_express(hfi, reg, bytes, field, value) \
    assert_config(hfi, CAP_EXPRESS + PCI_EXP_##reg, bytes, \
                  PCI_EXP_##reg##_##field, value)

static void check_identity(Hfi1 *hfi)
{
    const PciConfig *card = &hfi->slot.card;

    assert_config(hfi, PCI_VENDOR_ID, 2, UINT16_MAX, 0x8086);
    assert_config(hfi, PCI_DEVICE_ID, 2, UINT16_MAX, 0x24f0);
    assert_config(hfi, PCI_CLASS_DEVICE, 2, UINT16_MAX, 0x0208);
    assert_config(hfi, PCI_REVISION_ID, 1, UINT8_MAX, 0x11);
    assert_config(hfi, PCI_INTERRUPT_PIN, 1, UINT8_MAX, 1);

    config_write(card, PCI_COMMAND, 2, 0);
    config_write(card, PCI_BASE_ADDRESS_0, 4, UINT32_MAX);
    assert_config(hfi, PCI_BASE_ADDRESS_0, 4, UINT32_MAX,
                  (uint32_t)-(64 * MiB) | PCI_BASE_ADDRESS_MEM_TYPE_64);
    config_write(card, PCI_ROM_ADDRESS, 4, PCI_ROM_ADDRESS_MASK);
    assert_config(hfi, PCI_ROM_ADDRESS, 4, UINT32_MAX, (uint32_t)-(128 * KiB));
}

static void check_capability(Hfi1 *hfi, unsigned offset, unsigned id,
                             unsigned next)
{
    bool extended = offset >= PCI_CFG_SPACE_SIZE;
    uint32_t header = config_read(&hfi->slot.card, offset, 4);

    g_assert_cmphex(extended ? PCI_EXT_CAP_ID(header) : (uint8_t)header, ==,
                    id);
    g_assert_cmphex(extended ? PCI_EXT_CAP_NEXT(header) :
                    (uint8_t)(header >> BITS_PER_BYTE), ==, next);
}

static void test_configuration_space(Hfi1 *hfi)
{
    check_identity(hfi);
    assert_config(hfi, PCI_CAPABILITY_LIST, 1, UINT8_MAX, CAP_PM);
    check_capability(hfi, CAP_PM, PCI_CAP_ID_PM, CAP_EXPRESS);
    check_capability(hfi, CAP_EXPRESS, PCI_CAP_ID_EXP, CAP_MSIX);
    check_capability(hfi, CAP_MSIX, PCI_CAP_ID_MSIX, 0);
    check_capability(hfi, CAP_AER, PCI_EXT_CAP_ID_ERR, CAP_SECONDARY);
    check_capability(hfi, CAP_SECONDARY, PCI_EXT_CAP_ID_SECPCI, CAP_TPH);
    check_capability(hfi, CAP_TPH, PCI_EXT_CAP_ID_TPH, 0);

    assert_config(hfi, CAP_PM + PCI_PM_PMC, 2, UINT16_MAX,
                  3 | PCI_PM_CAP_PME_D0);
    assert_config(hfi, CAP_MSIX + PCI_MSIX_FLAGS, 2, PCI_MSIX_FLAGS_QSIZE, 255);
    assert_config(hfi, CAP_MSIX + PCI_MSIX_TABLE, 4, UINT32_MAX,
                  A_CCE_MSIX_TABLE);
    assert_config(hfi, CAP_MSIX + PCI_MSIX_PBA, 4, UINT32_MAX, A_CCE_MSIX_PBA);
    assert_express(hfi, FLAGS, 2, TYPE, PCI_EXP_TYPE_ENDPOINT);
    assert_express(hfi, DEVCAP, 4, PAYLOAD, 1);
    assert_express(hfi, DEVCAP, 4, EXT_TAG, true);
    assert_express(hfi, DEVCAP, 4, FLR, true);
    assert_express(hfi, LNKCAP, 4, SLS, PCI_EXP_LNKCAP_SLS_8_0GB);
    assert_express(hfi, LNKCAP, 4, MLW, 16);
    assert_express(hfi, LNKCAP, 4, ASPM_L0S, false);
    assert_express(hfi, LNKCAP, 4, ASPM_L1, true);
    assert_express(hfi, LNKSTA, 2, CLS, PCI_EXP_LNKSTA_CLS_8_0GB);
    assert_express(hfi, LNKSTA, 2, NLW, 16);
    assert_express(hfi, LNKSTA, 2, SLC, true);
}

static void test_a0_stepping(Hfi1 *hfi)
{
    assert_config(hfi, PCI_REVISION_ID, 1, UINT8_MAX, 0);
    assert_field(hfi1_read(hfi, A_CCE_REVISION), CCE_REVISION, MINOR, 0);
}

static void test_function_reset(Hfi1 *hfi)
{
    static const uint64_t cleared[] = {
        A_CCE_SCRATCH, A_CCE_STATUS, A_RCV_CTRL, A_RCV_CTXT_CTRL, A_SEND_CTRL,
        A_SEND_DMA_CTRL, A_SEND_DMA_HEAD, A_MISC_CFG_FW_CTRL, A_ASIC_QSFP_OUT,
        ARRAY_CSR(CCE_INT_MASK, HFI1_IS_8051 / 64), A_SEND_COUNTER_ARRAY64,
        UNIT_CSR(SEND_CTXT_CTRL, HFI1_SEND_CONTEXTS - 1), HFI1_RCV_ARRAY,
    };

    hfi1_check_traffic(hfi);
    hfi1_write(hfi, A_CCE_SCRATCH, MARK);
    hfi1_write(hfi, A_ASIC_CFG_SCRATCH, MARK);
    hfi1_freeze(hfi);
    for (size_t i = 0; i < ARRAY_SIZE(cleared); i++) {
        g_assert_cmphex(hfi1_read(hfi, cleared[i]), !=, 0);
    }

    slot_function_reset(&hfi->slot);
    for (size_t i = 0; i < ARRAY_SIZE(cleared); i++) {
        assert_csr(hfi, cleared[i], 0);
    }
    assert_csr(hfi, A_ASIC_CFG_SCRATCH, MARK);
    assert_csr(hfi, A_DC_DC8051_CFG_LOCAL_GUID, TEST_GUID);
    WAIT_FOR(!link_is_up(&hfi->peer->cable.link));
}

static void arm_retraining(Hfi1 *hfi)
{
    hfi1_write(hfi, A_ASIC_CFG_SCRATCH, MARK);
    hfi1_write(hfi, A_ASIC_PCIE_SD_HOST_CMD,
               R_ASIC_PCIE_SD_HOST_CMD_SBR_MODE_MASK |
               IN_FIELD(ASIC_PCIE_SD_HOST_CMD, FUNCTIONS, BIT(0)));
}

static void reset_machine(Hfi1 *hfi)
{
    qtest_system_reset(hfi->machine->qts);
    slot_init(&hfi->slot, hfi->machine, 0);
}

static void test_machine_reset(Hfi1 *hfi)
{
    /* It must not be taken for the bus reset that the card expects. */
    arm_retraining(hfi);
    reset_machine(hfi);
    assert_csr(hfi, A_ASIC_CFG_SCRATCH, 0);
    WAIT_FOR(!link_is_up(&hfi->peer->cable.link));
}

static void test_gen3_retraining(Hfi1 *hfi)
{
    const PciConfig *card = &hfi->slot.card;

    assert_express(hfi, LNKSTA, 2, CLS, PCI_EXP_LNKSTA_CLS_5_0GB);
    assert_express(hfi, LNKCTL2, 2, TLS, PCI_EXP_LNKCTL2_TLS_5_0GT);
    slot_bus_reset(&hfi->slot);
    assert_express(hfi, LNKSTA, 2, CLS, PCI_EXP_LNKSTA_CLS_5_0GB);

    config_write(card, EQUALIZER_CONTROL, 4, MARK);
    assert_config(hfi, EQUALIZER_CONTROL, 4, UINT32_MAX, MARK);
    config_write(card, CAP_EXPRESS + PCI_EXP_LNKCTL2, 2,
                 PCI_EXP_LNKCTL2_TLS_8_0GT);
    arm_retraining(hfi);
    slot_bus_reset(&hfi->slot);
    assert_express(hfi, LNKSTA, 2, CLS, PCI_EXP_LNKSTA_CLS_8_0GB);
    assert_express(hfi, LNKSTA, 2, NLW, 16);
    assert_csr(hfi, A_ASIC_PCIE_SD_HOST_STATUS, BIT(0));
    assert_csr(hfi, A_ASIC_CFG_SCRATCH, MARK);

    /* Reloading the driver must not make it retrain again. */
    slot_function_reset(&hfi->slot);
    assert_express(hfi, LNKSTA, 2, CLS, PCI_EXP_LNKSTA_CLS_8_0GB);
    reset_machine(hfi);
    assert_express(hfi, LNKSTA, 2, CLS, PCI_EXP_LNKSTA_CLS_5_0GB);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/pcie/configuration-space", test_configuration_space,
                  STAGE_POWERED, .end = STAGE_POWERED);
    hfi1_add_test("/pcie/a0-stepping", test_a0_stepping,
                  .properties = "stepping=A0");
    hfi1_add_test("/pcie/function-reset", test_function_reset,
                  .end = STAGE_POWERED);
    hfi1_add_test("/pcie/machine-reset", test_machine_reset,
                  .end = STAGE_POWERED);
    hfi1_add_test("/pcie/gen3-retraining", test_gen3_retraining, STAGE_POWERED,
                  .properties = "pcie-speed=5", .end = STAGE_POWERED);
    return g_test_run();
}
