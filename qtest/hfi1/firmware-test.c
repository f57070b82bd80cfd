/*
 * The HFI 100's SBus, its RSA engine, and the 8051's RAM and commands.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

#define SBUS_FINISHED (R_ASIC_STS_SBUS_RESULT_DONE_MASK | \
                       R_ASIC_STS_SBUS_RESULT_VALID_MASK)

enum { SBUS_MASTER = 0xfd, SBUS_FABRIC = 4, SBUS_PCIE = 8, SBUS_WRITE = 0x21 };

static void sbus_request(Hfi1 *hfi, unsigned receiver, unsigned command)
{
    hfi1_write(hfi, A_ASIC_CFG_SBUS_REQUEST,
               IN_FIELD(ASIC_CFG_SBUS_REQUEST, RECEIVER, receiver) |
               IN_FIELD(ASIC_CFG_SBUS_REQUEST, COMMAND, command));
}

static void check_version(Hfi1 *hfi, unsigned receiver, uint32_t version)
{
    sbus_request(hfi, receiver, HFI1_SBUS_READ);
    assert_csr(hfi, A_ASIC_STS_SBUS_RESULT, SBUS_FINISHED |
               IN_FIELD(ASIC_STS_SBUS_RESULT, CODE, HFI1_SBUS_READ_COMPLETE) |
               IN_FIELD(ASIC_STS_SBUS_RESULT, DATA, version));
}

static void test_sbus(Hfi1 *hfi)
{
    uint64_t counters;

    sbus_request(hfi, SBUS_MASTER, SBUS_WRITE);
    assert_csr(hfi, A_ASIC_STS_SBUS_RESULT, 0);
    hfi1_write(hfi, A_ASIC_CFG_SBUS_EXECUTE,
               R_ASIC_CFG_SBUS_EXECUTE_EXECUTE_MASK);
    assert_csr(hfi, A_ASIC_STS_SBUS_RESULT, SBUS_FINISHED);
    hfi1_write(hfi, A_ASIC_CFG_SBUS_EXECUTE, 0);
    assert_field(hfi1_read(hfi, A_ASIC_STS_SBUS_RESULT), ASIC_STS_SBUS_RESULT,
                 DONE, false);

    hfi1_write(hfi, A_ASIC_CFG_SBUS_EXECUTE,
               R_ASIC_CFG_SBUS_EXECUTE_FAST_MODE_MASK);
    check_version(hfi, SBUS_MASTER, 0x10130001);
    check_version(hfi, SBUS_FABRIC, 0x1055);
    check_version(hfi, SBUS_PCIE, 0x4755);
    counters = hfi1_read(hfi, A_ASIC_STS_SBUS_COUNTERS);
    assert_field(counters, ASIC_STS_SBUS_COUNTERS, VALID,
                 FIELD_EX64(counters, ASIC_STS_SBUS_COUNTERS, EXECUTED));
}

static void assert_rsa_status(Hfi1 *hfi, unsigned status)
{
    assert_field(hfi1_read(hfi, A_MISC_CFG_FW_CTRL), MISC_CFG_FW_CTRL,
                 RSA_STATUS, status);
}

static void assert_ready(Hfi1 *hfi, bool ready)
{
    uint64_t state = hfi1_read(hfi, A_DC_DC8051_STS_CUR_STATE);

    g_assert_cmpint(FIELD_EX64(state, CUR_STATE, FIRMWARE) ==
                    HFI1_FIRMWARE_READY, ==, ready);
}

static void test_authentication(Hfi1 *hfi)
{
    hfi1_write(hfi, A_CCE_DC_CTRL, 0);
    hfi1_write(hfi, A_MISC_CFG_RSA_CMD, HFI1_RSA_START);
    assert_rsa_status(hfi, HFI1_RSA_DONE);
    hfi1_write(hfi, A_MISC_CFG_FW_CTRL, 0);
    assert_rsa_status(hfi, HFI1_RSA_DONE);
    hfi1_write(hfi, A_MISC_CFG_RSA_CMD, HFI1_RSA_INIT);
    assert_rsa_status(hfi, HFI1_RSA_IDLE);
    hfi1_write(hfi, A_MISC_CFG_RSA_CMD, HFI1_RSA_START + 1);
    machine_expect_log(hfi->machine, "hfi0: MISC_CFG_RSA_CMD: unknown*");

    /* That was a SerDes image, so the 8051 still has no code. */
    hfi1_write(hfi, A_DC_DC8051_CFG_RST, 0);
    assert_ready(hfi, false);
    g_assert_cmphex(hfi1_try_command(hfi, HFI1_CMD_MISC, 0), ==, 0);
    machine_expect_log(hfi->machine, "hfi0: *8051 is not running");

    /* The driver stops and starts it without loading it again. */
    hfi1_load_firmware(hfi);
    hfi1_write(hfi, A_DC_DC8051_CFG_RST, R_DC8051_RST_CORE_MASK);
    assert_ready(hfi, false);
    hfi1_write(hfi, A_DC_DC8051_CFG_RST, 0);
    assert_ready(hfi, true);
    g_assert_cmphex(hfi1_read_field(hfi, HFI1_FIELD_VERSION), ==,
                    IN_FIELD(FW_VERSION, MAJOR, 1) |
                    IN_FIELD(FW_VERSION, MINOR, 27));
    hfi1_write(hfi, A_CCE_DC_CTRL, R_CCE_DC_CTRL_RESET_MASK);
    assert_ready(hfi, false);
}

static void test_ram(Hfi1 *hfi)
{
    uint64_t code[8];
    const unsigned start = 32 * KiB - sizeof(code);

    random_bytes(code, sizeof(code));
    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_SETUP,
               R_RAM_ACCESS_SETUP_CODE_MASK |
               R_RAM_ACCESS_SETUP_AUTO_INCREMENT_MASK);
    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_CTRL,
               start | R_RAM_ACCESS_CTRL_WRITE_MASK);
    for (size_t i = 0; i < ARRAY_SIZE(code); i++) {
        hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_WR_DATA, code[i]);
    }
    /* An address within a word reads all of it. */
    for (size_t i = 0; i < ARRAY_SIZE(code); i++) {
        g_assert_cmphex(hfi1_read_8051(hfi, start + i * sizeof(code[0]) + i),
                        ==, code[i]);
    }
    hfi1_write(hfi, A_DC_DC8051_CFG_RAM_ACCESS_SETUP, 0);
    g_assert_cmphex(hfi1_read_8051(hfi, start), ==, 0);
    machine_expect_log(hfi->machine, "hfi0: *beyond the data RAM");
}

static void check_refused(Hfi1 *hfi, unsigned type, uint64_t data)
{
    uint64_t reply = hfi1_try_command(hfi, type, data);

    assert_field(reply, HOST_CMD_1, COMPLETED, true);
    g_assert_cmpuint(FIELD_EX64(reply, HOST_CMD_1, CODE), !=, HFI1_CMD_SUCCESS);
    machine_expect_log(hfi->machine, "hfi0: *HOST_CMD_0: invalid command*");
}

static void check_lcb_access(Hfi1 *hfi)
{
    const uint64_t value = 0x8877665544332211;
    unsigned index = (A_DC_LCB_CFG_CRC_MODE - HFI1_LCB) / sizeof(uint64_t);

    hfi1_write(hfi, A_DC_DC8051_CFG_EXT_DEV_0,
               IN_FIELD(EXT_DEV_0, LCB_HIGH,
                        value >> R_LCB_ACCESS_VALUE_LENGTH));
    hfi1_command(hfi, HFI1_CMD_WRITE_LCB,
                 index | IN_FIELD(LCB_ACCESS, VALUE, value));
    assert_csr(hfi, A_DC_LCB_CFG_CRC_MODE, value);
    g_assert_cmphex(hfi1_command(hfi, HFI1_CMD_READ_LCB, index), ==,
                    0x665544332211);
    assert_csr(hfi, A_DC_DC8051_CFG_EXT_DEV_1,
               IN_FIELD(EXT_DEV_1, LCB_HIGH, 0x8877));
}

static void test_commands(Hfi1 *hfi)
{
    enum { LANE = 3, CHANNEL_LOSS = 5, LANE_FIELDS = 0x5c, LANE_BYTES = 0x20 };

    hfi1_load_field(hfi, HFI1_FIELD_LOCAL_PHY, 0x12345678);
    assert_csr(hfi, A_DC_DC8051_CFG_HOST_CMD_1, 0);
    g_assert_cmphex(hfi1_read_field(hfi, HFI1_FIELD_LOCAL_PHY), ==, 0x12345678);
    hfi1_command(hfi, HFI1_CMD_LOAD_CONFIG, IN_FIELD(LOAD_CONFIG, LANE, LANE) |
                 IN_FIELD(LOAD_CONFIG, FIELD, CHANNEL_LOSS) | 14);
    g_assert_cmpuint(hfi1_read_field(hfi, (LANE_FIELDS + LANE * LANE_BYTES) /
                                          sizeof(uint32_t) + CHANNEL_LOSS),
                     ==, 14);
    check_lcb_access(hfi);

    check_refused(hfi, HFI1_CMD_WRITE_LCB + 1, 0);
    check_refused(hfi, HFI1_CMD_SET_PHYSICAL_STATE, HFI1_PHYS_VERIFY_CAP);
    check_refused(hfi, HFI1_CMD_LOAD_CONFIG, R_LOAD_CONFIG_LANE_MASK);
    check_refused(hfi, HFI1_CMD_LOAD_CONFIG, R_LOAD_CONFIG_FIELD_MASK);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/firmware/sbus", test_sbus, STAGE_POWERED,
                  .end = STAGE_POWERED);
    hfi1_add_test("/firmware/authentication", test_authentication,
                  STAGE_POWERED, .end = STAGE_POWERED);
    hfi1_add_test("/firmware/ram", test_ram, STAGE_PROBED, .end = STAGE_PROBED);
    hfi1_add_test("/firmware/commands", test_commands, STAGE_PROBED,
                  .end = STAGE_PROBED);
    return g_test_run();
}
