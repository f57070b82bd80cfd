/*
 * The HFI 100's registers: reset values, masks and bad accesses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

#define LAST_CONTEXT (HFI1_SEND_CONTEXTS - 1)
#define LAST_ENGINE (HFI1_SDMA_ENGINES - 1)

typedef struct Register {
    const char *name;
    uint64_t csr;
    uint64_t reset;
    uint64_t writable;
} Register;

#define ONE(name, ...) { #name, A_##name, __VA_ARGS__ }
#define NTH(kind, name, n, ...) { #name, kind##_CSR(name, n), __VA_ARGS__ }

/* The values are spelled out, so that they check regs.h too. */
static const Register registers[] = {
    ONE(CCE_REVISION, 0x03000711),
    ONE(CCE_REVISION2, 0),
    ONE(CCE_STATUS, 0),
    ONE(CCE_ERR_STATUS, 0),
    ONE(CCE_ERR_MASK, 0, UINT64_MAX),
    NTH(ARRAY, CCE_SCRATCH, HFI1_SCRATCH_REGISTERS - 1, 0, UINT64_MAX),
    NTH(ARRAY, CCE_INT_STATUS, HFI1_INT_WORDS - 1, 0),
    NTH(ARRAY, CCE_INT_MASK, HFI1_INT_WORDS - 1, 0, UINT64_MAX),
    ONE(CCE_INT_MAP, 0, UINT64_MAX),
    ONE(ASIC_CFG_SCRATCH, 0, UINT64_MAX),
    ONE(ASIC_QSFP_OE, 0, 0x1f),
    ONE(DCC_CFG_PORT_CONFIG, 0x0001000000000000, 0xfff8ffffffffffff),
    ONE(DCC_CFG_PORT_CONFIG1, 0, UINT32_MAX),
    ONE(DCC_CFG_LED_CNTRL, 0, 0x1f),
    ONE(DC_DC8051_CFG_LOCAL_GUID, TEST_GUID),
    ONE(DC_DC8051_STS_CUR_STATE, 0x90),
    ONE(RCV_CONTEXTS, 160),
    ONE(RCV_ARRAY_CNT, 65536),
    ONE(RCV_BTH_QP, 0, 0xff0000),
    ONE(RCV_BYPASS, 0, 0x1f00ff),
    NTH(UNIT, RCV_CTXT_CTRL, 0, 0, 0x77f),
    NTH(UNIT, RCV_CTXT_STATUS, LAST_CONTEXT, 0),
    NTH(UNIT, RCV_EGR_CTRL, LAST_CONTEXT, 0, 0x1ff00001fff),
    NTH(UNIT, RCV_TID_CTRL, LAST_CONTEXT, 0, 0x1ff00001fff),
    NTH(UNIT, RCV_KEY_CTRL, LAST_CONTEXT, 0, 0x20000ffff),
    NTH(UNIT, RCV_AVAIL_TIME_OUT, LAST_CONTEXT, 0, 0xff),
    NTH(USER, RCV_HDR_TAIL, LAST_CONTEXT, 0),
    NTH(USER, RCV_HDR_HEAD, LAST_CONTEXT, 0, 0xff0007ffff),
    NTH(USER, RCV_EGR_INDEX_TAIL, LAST_CONTEXT, 0),
    NTH(USER, RCV_EGR_INDEX_HEAD, LAST_CONTEXT, 0, 0x7ff),
    NTH(USER, RCV_EGR_OFFSET_TAIL, LAST_CONTEXT, 0),
    NTH(USER, RCV_TID_FLOW_TABLE, LAST_CONTEXT, 0, 0x1f7fffffff),
    /* Its credit reset bit must clear by itself. */
    ONE(SEND_CTRL, 0, 0x7fb),
    ONE(SEND_CONTEXTS, 160),
    ONE(SEND_DMA_ENGINES, 16),
    ONE(SEND_PIO_MEM_SIZE, 1 * MiB),
    ONE(SEND_DMA_MEM_SIZE, 401408),
    ONE(SEND_CM_GLOBAL_CREDIT, 0x94000030000, 0xffff0007ffff),
    ONE(SEND_CM_CREDIT_USED_STATUS, 0),
    ONE(SEND_CM_CREDIT_VL15, 0, UINT32_MAX),
    NTH(UNIT, SEND_CTXT_STATUS, LAST_CONTEXT, 0),
    NTH(UNIT, SEND_CTXT_CREDIT_CTRL, LAST_CONTEXT, 0, 0x307ff),
    NTH(UNIT, SEND_CTXT_CREDIT_RETURN_ADDR, LAST_CONTEXT, 0, 0xffffffffffc0),
    NTH(UNIT, SEND_CTXT_CHECK_ENABLE, LAST_CONTEXT, 0, 0x3fffff),
    NTH(UNIT, SEND_CTXT_CHECK_JOB_KEY, LAST_CONTEXT, 0, 0x1ffffffff),
    NTH(UNIT, SEND_DMA_STATUS, LAST_ENGINE, 0),
    NTH(UNIT, SEND_DMA_HEAD, LAST_ENGINE, 0),
    NTH(UNIT, SEND_DMA_LEN_GEN, LAST_ENGINE, 0, 0x7ffc0),
    NTH(UNIT, SEND_DMA_DESC_CNT, LAST_ENGINE, 0, 0xffff),
};

static void assert_register(Hfi1 *hfi, const Register *reg, uint64_t expected)
{
    uint64_t value = hfi1_read(hfi, reg->csr);

    if (value != expected) {
        g_error("%s is 0x%" PRIx64 ", not 0x%" PRIx64, reg->name, value,
                expected);
    }
}

static void check_reset_values(Hfi1 *hfi)
{
    for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
        assert_register(hfi, &registers[i], registers[i].reset);
    }
}

static void write_all(Hfi1 *hfi, uint64_t value)
{
    for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
        const Register *reg = &registers[i];
        g_autofree char *complaint =
            g_strdup_printf("hfi0: %s[*read-only*", reg->name);

        hfi1_write(hfi, reg->csr, value);
        assert_register(hfi, reg, (reg->reset & ~reg->writable) |
                                  (value & reg->writable));
        if (!reg->writable) {
            machine_expect_log(hfi->machine, complaint);
        }
    }
}

static void test_reset_values_and_masks(Hfi1 *hfi)
{
    check_reset_values(hfi);
    write_all(hfi, 0);
    write_all(hfi, UINT64_MAX);
    slot_bus_reset(&hfi->slot);
    check_reset_values(hfi);
}

static void test_bad_accesses(Hfi1 *hfi)
{
    QTestState *qts = hfi->machine->qts;
    uint64_t scratch = hfi->slot.bar + A_CCE_SCRATCH;

    assert_csr(hfi, UNIT_CSR(RCV_CTXT_CTRL, HFI1_RCV_CONTEXTS), 0);
    machine_expect_log(hfi->machine, "hfi0: no register at offset 0x110a000");
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_CTRL, HFI1_SDMA_ENGINES), 1);
    machine_expect_log(hfi->machine, "hfi0: no register at offset 0x1a01000");
    assert_csr(hfi, HFI1_PIO, 0);
    machine_expect_log(hfi->machine, "hfi0: read of write-only PIO memory*");

    hfi1_write(hfi, A_CCE_SCRATCH, 0x1122334455667788);
    qtest_writel(qts, scratch, 0);
    machine_expect_log(hfi->machine, "hfi0: CCE_SCRATCH[0]: 4-byte write*");
    g_assert_cmphex(qtest_readl(qts, scratch), ==, 0x55667788);
    g_assert_cmphex(qtest_readb(qts, scratch + 5), ==, 0x33);

    hfi1_write(hfi, A_CCE_CTRL, R_CCE_CTRL_UNFREEZE_MASK << 1);
    machine_expect_log(hfi->machine, "hfi0: CCE_CTRL: * is not implemented");
}

static uint64_t awkward_value(void)
{
    uint64_t value;

    random_bytes(&value, sizeof(value));
    switch (g_test_rand_int_range(0, 4)) {
    case 0:
        return UINT64_MAX;
    case 1:
        return (uint8_t)value;
    case 2:
        return BIT_ULL(value % 64);
    default:
        return value;
    }
}

/* Whatever the guest does, a reload of the driver gets the card back. */
static void test_random_accesses(Hfi1 *hfi)
{
    static const struct {
        uint64_t start;
        unsigned bytes;
    } areas[] = {
        { HFI1_CCE, 0x100 }, { A_CCE_INT_MAP, 0x900 }, { HFI1_ASIC, 0x320 },
        { HFI1_DCC, 0x100 }, { HFI1_8051, 0x140 }, { HFI1_RXE, 0xa00 },
        { HFI1_RCV_CTXT, 2 * HFI1_CTXT_STRIDE }, { HFI1_RCV_ARRAY, 0x100 },
        { USER_CSR(RCV_HDR_TAIL, 1), 0x40 }, { HFI1_TXE, 0x100 },
        { UNIT_CSR(SEND_CTXT_CTRL, LAST_CONTEXT), HFI1_CTXT_STRIDE },
        { HFI1_SDMA, HFI1_CTXT_STRIDE },
        { HFI1_PIO + IN_FIELD(PIO_ADDR, CONTEXT, LAST_CONTEXT), 0x100 },
        { 0, HFI1_BAR_BYTES },
    };
    QTestState *qts = hfi->machine->qts;

    for (unsigned i = 0; i < 4000; i++) {
        unsigned area = g_test_rand_int_range(0, ARRAY_SIZE(areas));
        unsigned size = g_test_rand_int_range(0, 4) ? sizeof(uint64_t) :
                        BIT(g_test_rand_int_range(0, 3));
        uint64_t address = hfi->slot.bar + areas[area].start +
            QEMU_ALIGN_DOWN(g_test_rand_int_range(0, areas[area].bytes), size);
        uint64_t value = awkward_value();

        qtest_memwrite(qts, address, &value, size);
        qtest_memread(qts, address, &value, size);
        if (i % 64 == 0 && link_is_up(&hfi->peer->cable.link)) {
            peer_try_send(hfi->peer, PACKET());
            sdma_send(&hfi->sdma[0], PACKET());
        }
    }
    slot_function_reset(&hfi->slot);
    settle();
    g_assert_cmpuint(machine_skip_log(hfi->machine), >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/registers/reset-values-and-masks",
                  test_reset_values_and_masks, STAGE_POWERED,
                  .end = STAGE_POWERED);
    hfi1_add_test("/registers/bad-accesses", test_bad_accesses);
    hfi1_add_test("/registers/random-accesses", test_random_accesses,
                  .end = STAGE_POWERED);
    return g_test_run();
}
