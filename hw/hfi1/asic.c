/*
 * Omni-Path HFI 100: the SBus, the thermal sensor, and the locks that two
 * functions would share.
 *
 * No firmware image is executed, so every download is accepted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

enum {
    SBUS_FIRST_FABRIC_SERDES = 1,
    SBUS_MASTER = 0xfd,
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
