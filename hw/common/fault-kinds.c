/*
 * Faults that any card has, in its registers and on PCI Express.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/main-loop.h"
#include "hw/pci/pcie_aer.h"
#include "fault-internal.h"

static bool find_counter(const HfiFault *fault, CsrName *counter, Error **errp)
{
    g_autofree char *given = g_strdup(hfi_fault_text(fault, "name"));
    g_autoptr(GString) aliases = g_string_new(NULL);
    const char *name = given;
    Error *err = NULL;

    /* hw_counters marks the narrow ones so. */
    if (g_str_has_suffix(given, ",32")) {
        *strrchr(given, ',') = '\0';
    }
    for (const HfiCounterAlias *alias = fault->owner->class->counters;
         alias->name; alias++) {
        name = g_ascii_strcasecmp(alias->name, name) ? name : alias->reg;
        g_string_append_printf(aliases, " %s", alias->name);
    }
    if (!csr_find(fault->owner->csrs, name, CSR_COUNTER, counter, &err)) {
        error_setg(errp, "%s; and by the driver's names:%s",
                   error_get_pretty(err), aliases->str);
        error_free(err);
        return false;
    }
    return true;
}

static bool check_counter(const HfiFault *fault, Error **errp)
{
    CsrName counter;

    if (!hfi_fault_text(fault, "add") == !hfi_fault_text(fault, "set")) {
        error_setg(errp, "give either add= or set=");
        return false;
    }
    if (!find_counter(fault, &counter, errp)) {
        return false;
    }
    if (hfi_fault_number(fault, "set") > counter.info->rw) {
        error_setg(errp, "set= is not one of 0..%" PRIu64, counter.info->rw);
        return false;
    }
    return true;
}

static void move_counter(const HfiFault *fault)
{
    CsrAccess access;
    CsrName counter;

    find_counter(fault, &counter, &error_abort);
    access = csr_name_access(fault->owner->csrs, &counter);
    *access.storage = hfi_fault_text(fault, "set") ?
        hfi_fault_number(fault, "set") :
        (*access.storage + hfi_fault_number(fault, "add")) & access.info->rw;
}

static bool find_error_bit(const HfiFault *fault, CsrAccess *access,
                           Error **errp)
{
    const char *bit = hfi_fault_text(fault, "bit");
    g_autoptr(GString) names = g_string_new(NULL);
    CsrFile *csrs = fault->owner->csrs;
    uint64_t number;
    CsrName reg;

    if (!csr_find(csrs, hfi_fault_text(fault, "register"), CSR_ERROR, &reg,
                  errp)) {
        return false;
    }
    *access = csr_name_access(csrs, &reg);
    if (!parse_uint_full(bit, 10, &number) && number < 64) {
        access->value = BIT_ULL(number);
        return true;
    }
    for (const CsrField *field = NULL;
         (field = csr_next_field(csrs, reg.info, field));) {
        if (!g_ascii_strcasecmp(field->name, bit)) {
            access->value = BIT_ULL(field->shift);
            return true;
        }
        g_string_append_printf(names, " %s", field->name);
    }
    error_setg(errp, "bit=%s is not one of 0..63%s", bit, names->str);
    return false;
}

static bool check_error_bit(const HfiFault *fault, Error **errp)
{
    CsrAccess access;

    return find_error_bit(fault, &access, errp);
}

static void set_error_bit(const HfiFault *fault)
{
    CsrAccess access;

    if (find_error_bit(fault, &access, &error_abort)) {
        access.info->raise(&access);
    }
}

static void fail_dma(const HfiFault *fault)
{
    HfiDma *dma = fault->owner->dma;

    *(hfi_fault_number(fault, "direction") ? &dma->writes_to_fail :
      &dma->reads_to_fail) = hfi_fault_number(fault, "count");
}

static const char *const dma_directions[] = { "read", "write", NULL };

static const char *const aer_names[] = {
    "receiver", "bad-tlp", "bad-dllp", "replay-timeout", "data-link-protocol",
    "poisoned-tlp", "completion-timeout", "completer-abort", "malformed-tlp",
    "unsupported-request", NULL,
};

static const PCIEAERErr aer_errors[ARRAY_SIZE(aer_names) - 1] = {
    { PCI_ERR_COR_RCVR, .flags = PCIE_AER_ERR_IS_CORRECTABLE },
    { PCI_ERR_COR_BAD_TLP, .flags = PCIE_AER_ERR_IS_CORRECTABLE },
    { PCI_ERR_COR_BAD_DLLP, .flags = PCIE_AER_ERR_IS_CORRECTABLE },
    { PCI_ERR_COR_REP_TIMER, .flags = PCIE_AER_ERR_IS_CORRECTABLE },
    { PCI_ERR_UNC_DLP }, { PCI_ERR_UNC_POISON_TLP }, { PCI_ERR_UNC_COMP_TIME },
    { PCI_ERR_UNC_COMP_ABORT }, { PCI_ERR_UNC_MALF_TLP }, { PCI_ERR_UNC_UNSUP },
};

typedef struct AerReport {
    PCIDevice *dev;
    PCIEAERErr error;
} AerReport;

static void report_aer_bh(void *opaque)
{
    g_autofree AerReport *report = opaque;

    if (DEVICE(report->dev)->realized) {
        report->error.source_id = pci_requester_id(report->dev);
        pcie_aer_inject_error(report->dev, &report->error);
    }
    object_unref(report->dev);
}

/* Not from within the card, which the root port's message may remove. */
static void report_aer(const HfiFault *fault)
{
    AerReport *report = g_new(AerReport, 1);

    report->dev = PCI_DEVICE(object_ref(hfi_fault_device(fault)));
    report->error = aer_errors[hfi_fault_number(fault, "error")];
    aio_bh_schedule_oneshot(qemu_get_aio_context(), report_aer_bh, report);
}

static bool check_unplug(const HfiFault *fault, Error **errp)
{
    return qdev_hotunplug_allowed(hfi_fault_device(fault), errp);
}

static void unplug_bh(void *opaque)
{
    DeviceState *dev = opaque;
    Error *err = NULL;

    if (dev->realized) {
        qdev_unplug(dev, &err);
    }
    if (err) {
        warn_report_err(err);
    }
    object_unref(dev);
}

/* Not from within the card, which may be gone at once. */
static void unplug(const HfiFault *fault)
{
    aio_bh_schedule_oneshot(qemu_get_aio_context(), unplug_bh,
                            object_ref(hfi_fault_device(fault)));
}

static void clear(const HfiFault *fault)
{
    hfi_faults_clear(fault->owner);
}

const HfiFaultKind hfi_card_faults[] = {
    { "counter", "A counter register moves", move_counter, {
        { "name", HFI_KEY_TEXT, .required = true },
        HFI_NUMBER_KEY("add", UINT64_MAX, NULL),
        HFI_NUMBER_KEY("set", UINT64_MAX, NULL),
      }, check_counter },
    { "error-bit", "A bit of an error register rises, with its effects",
      set_error_bit, {
        { "register", HFI_KEY_TEXT, .required = true },
        { "bit", HFI_KEY_TEXT, .required = true },
      }, check_error_bit },
    { "dma-fail", "The next DMA reads fail, or the next writes are lost",
      fail_dma,
      { HFI_CHOICE_KEY("direction", dma_directions, "read"), HFI_COUNT_KEY } },
    { "aer", "PCI Express reports an error", report_aer,
      { HFI_CHOICE_KEY("error", aer_names, "bad-tlp") } },
    { "unplug", "The card is hot-removed, as by device_del", unplug,
      .check = check_unplug },
    { "clear", "Every fault that is waiting or lasting ends", clear },
    {}
};
