/*
 * Omni-Path HFI 100: the SBus, the thermal sensor, the locks that two
 * functions would share, and firmware authentication.
 *
 * No firmware image is executed, so every download is accepted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "trace.h"

enum {
    SBUS_FIRST_FABRIC_SERDES = 1,
    SBUS_MASTER = 0xfd,
    RSA_KEY_WORDS = 256 / CSR_BYTES,
    PCIE_SERDES_COMMANDS = 16,
};

#define CELSIUS(degrees) ((uint64_t)(degrees) * 4)
#define THERM_RESET (CELSIUS(45) << R_ASIC_STS_THERM_CURRENT_SHIFT | \
                     CELSIUS(5) << R_ASIC_STS_THERM_LOW_LIMIT_SHIFT | \
                     CELSIUS(95) << R_ASIC_STS_THERM_HIGH_LIMIT_SHIFT | \
                     CELSIUS(105) << R_ASIC_STS_THERM_CRITICAL_LIMIT_SHIFT)

void hfi1_set_temperature(Hfi1State *s, unsigned celsius)
{
    uint64_t therm = FIELD_DP64(s->asic.therm, ASIC_STS_THERM, CURRENT,
                                CELSIUS(celsius));
    uint64_t now = CELSIUS(celsius);

    therm = FIELD_DP64(therm, ASIC_STS_THERM, LOW,
                       now <= FIELD_EX64(therm, ASIC_STS_THERM, LOW_LIMIT));
    therm = FIELD_DP64(therm, ASIC_STS_THERM, HIGH,
                       now >= FIELD_EX64(therm, ASIC_STS_THERM, HIGH_LIMIT));
    therm = FIELD_DP64(therm, ASIC_STS_THERM, CRITICAL,
                       now >= FIELD_EX64(therm, ASIC_STS_THERM,
                                         CRITICAL_LIMIT));
    if (therm & ~s->asic.therm & R_ASIC_STS_THERM_CRITICAL_MASK) {
        hfi1_interrupt(s, HFI1_IS_TCRIT);
    }
    s->asic.therm = therm;
}

/* The driver reads nothing but these, which are a real card's. */
static uint32_t firmware_version(unsigned receiver)
{
    enum { MASTER = 0x10130001, FABRIC_SERDES = 0x1055, PCIE_SERDES = 0x4755 };

    if (receiver == SBUS_MASTER) {
        return MASTER;
    }
    return receiver - SBUS_FIRST_FABRIC_SERDES < HFI1_LINK_LANES ?
           FABRIC_SERDES : PCIE_SERDES;
}

static void sbus_run(Hfi1State *s)
{
    Hfi1Asic *asic = &s->asic;
    uint64_t request = asic->sbus_request;
    unsigned receiver = FIELD_EX64(request, ASIC_CFG_SBUS_REQUEST, RECEIVER);
    unsigned command = FIELD_EX64(request, ASIC_CFG_SBUS_REQUEST, COMMAND);
    uint16_t count = FIELD_EX64(asic->sbus_counters, ASIC_STS_SBUS_COUNTERS,
                                EXECUTED) + 1;

    trace_hfi1_sbus_request(hfi_name(s), receiver, command,
                            FIELD_EX64(request, ASIC_CFG_SBUS_REQUEST, ADDR),
                            FIELD_EX64(request, ASIC_CFG_SBUS_REQUEST, DATA));
    asic->sbus_counters = FIELD_DP64(count, ASIC_STS_SBUS_COUNTERS, VALID,
                                     count);
    asic->sbus_result = R_ASIC_STS_SBUS_RESULT_DONE_MASK |
                        R_ASIC_STS_SBUS_RESULT_VALID_MASK;
    if (command == HFI1_SBUS_READ) {
        asic->sbus_result |=
            HFI1_SBUS_READ_COMPLETE << R_ASIC_STS_SBUS_RESULT_CODE_SHIFT |
            (uint64_t)firmware_version(receiver) <<
            R_ASIC_STS_SBUS_RESULT_DATA_SHIFT;
    }
}

static void sbus_request_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    if (s->asic.sbus_execute & R_ASIC_CFG_SBUS_EXECUTE_FAST_MODE_MASK) {
        sbus_run(s);
    }
}

static void sbus_execute_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    if (csr_rising(access) & R_ASIC_CFG_SBUS_EXECUTE_EXECUTE_MASK) {
        sbus_run(s);
    } else if (!(access->value & R_ASIC_CFG_SBUS_EXECUTE_EXECUTE_MASK)) {
        s->asic.sbus_result &= ~R_ASIC_STS_SBUS_RESULT_DONE_MASK;
    }
}

static const CsrInfo asic_rows[] = {
    CSR(ASIC_CFG_SBUS_REQUEST, HFI1_FIELD(asic.sbus_request),
        .rw = CSR_ALL_BITS, .write = sbus_request_write),
    CSR(ASIC_CFG_SBUS_EXECUTE, HFI1_FIELD(asic.sbus_execute),
        .rw = R_ASIC_CFG_SBUS_EXECUTE_EXECUTE_MASK |
              R_ASIC_CFG_SBUS_EXECUTE_FAST_MODE_MASK,
        .write = sbus_execute_write),
    CSR(ASIC_STS_SBUS_RESULT, HFI1_FIELD(asic.sbus_result)),
    CSR(ASIC_STS_SBUS_COUNTERS, HFI1_FIELD(asic.sbus_counters)),
    CSR(ASIC_CFG_SCRATCH, .elements = HFI1_SCRATCH_REGISTERS,
        .rw = CSR_ALL_BITS),
    /* With one function, the mutex is never contended. */
    CSR(ASIC_CFG_MUTEX, .rw = UINT8_MAX),
    CSR(ASIC_CFG_DRV_STR, .rw = CSR_ALL_BITS),
    CSR(ASIC_CFG_THERM_POLL_EN, .rw = 1),
    CSR(ASIC_STS_THERM, HFI1_FIELD(asic.therm), .reset = THERM_RESET),
    CSR(ASIC_PCIE_SD_HOST_CMD, HFI1_FIELD(asic.pcie_host_cmd),
        .rw = UINT32_MAX),
    CSR(ASIC_PCIE_SD_HOST_STATUS, HFI1_FIELD(asic.pcie_host_status)),
    CSR(ASIC_PCIE_SD_INTRPT_LIST, .elements = PCIE_SERDES_COMMANDS,
        .rw = UINT32_MAX),
    {}
};

const CsrBlock hfi1_asic_csrs = { asic_rows, HFI1_RESET_ASIC };

/* The error cannot be cleared until the engine is started afresh. */
static void repeat_rsa_error(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    if (FIELD_EX64(s->asic.fw_ctrl, MISC_CFG_FW_CTRL, RSA_STATUS) ==
        HFI1_RSA_FAILED) {
        hfi1_error(s, &s->asic.misc_errors, HFI1_IS_MISC_ERR,
                   R_MISC_ERR_STATUS_FW_AUTH_FAILED_MASK);
    }
}

static void rsa_command_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    unsigned status;

    switch (access->value) {
    case HFI1_RSA_INIT:
        status = HFI1_RSA_IDLE;
        break;
    case HFI1_RSA_START:
        if (hfi_fault_strikes(&s->mischief.refused_images)) {
            status = HFI1_RSA_FAILED;
            break;
        }
        status = HFI1_RSA_DONE;
        if (s->asic.fw_ctrl & R_MISC_CFG_FW_CTRL_FW_8051_LOADED_MASK) {
            s->firmware.authenticated = true;
        }
        break;
    default:
        hfi_guest_error(s, "MISC_CFG_RSA_CMD: unknown command 0x%" PRIx64,
                        access->value);
        return;
    }
    trace_hfi1_rsa_status(hfi_name(s), status);
    s->asic.fw_ctrl = FIELD_DP64(s->asic.fw_ctrl, MISC_CFG_FW_CTRL, RSA_STATUS,
                                 status);
    repeat_rsa_error(access);
}

static const CsrInfo misc_rows[] = {
    CSR(MISC_CFG_RSA_R2, .elements = RSA_KEY_WORDS, .rw = CSR_ALL_BITS),
    CSR(MISC_CFG_RSA_SIGNATURE, .elements = RSA_KEY_WORDS, .rw = CSR_ALL_BITS),
    CSR(MISC_CFG_RSA_MODULUS, .elements = RSA_KEY_WORDS, .rw = CSR_ALL_BITS),
    CSR(MISC_CFG_SHA_PRELOAD, .rw = CSR_ALL_BITS),
    CSR(MISC_CFG_RSA_CMD, .write = rsa_command_write),
    CSR(MISC_CFG_RSA_MU, .rw = CSR_ALL_BITS),
    CSR(MISC_CFG_FW_CTRL, HFI1_FIELD(asic.fw_ctrl),
        .rw = R_MISC_CFG_FW_CTRL_DISABLE_VALIDATION_MASK |
              R_MISC_CFG_FW_CTRL_FW_8051_LOADED_MASK,
        .hw = R_MISC_CFG_FW_CTRL_RSA_STATUS_MASK),
    HFI1_ERROR_STATUS(MISC_ERR_STATUS, asic.misc_errors, HFI1_IS_MISC_ERR),
    HFI1_ERROR_MASK(MISC_ERR_MASK, asic.misc_errors, HFI1_IS_MISC_ERR),
    HFI1_ERROR_CLEAR(MISC_ERR_CLEAR, asic.misc_errors,
                     .write = repeat_rsa_error),
    {}
};

const CsrBlock hfi1_misc_csrs = { misc_rows };
