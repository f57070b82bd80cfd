/*
 * Omni-Path HFI 100: firmware authentication.
 *
 * No image is executed, so every signature passes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

enum { RSA_KEY_WORDS = 256 / CSR_BYTES };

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
