/*
 * Omni-Path HFI 100: the card's state, decoded, with no side effect.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qobject/qdict.h"
#include "qobject/qlist.h"
#include "qobject/qnum.h"
#include "hfi1.h"

static void inspect_link(const Hfi1State *s, QDict *link)
{
    static const char *const physical[] = {
        [HFI1_PHYS_POLLING] = "polling", [HFI1_PHYS_DISABLED] = "disabled",
        [HFI1_PHYS_VERIFY_CAP] = "training", [HFI1_PHYS_LINK_UP] = "up",
        [HFI1_PHYS_OFFLINE] = "offline",
    };
    static const char *const logical[BIT(
        R_DCC_CFG_PORT_CONFIG_LINK_STATE_LENGTH)] = {
        [HFI1_PORT_DOWN] = "Down", [HFI1_PORT_INIT] = "Init",
        [HFI1_PORT_ARMED] = "Armed", [HFI1_PORT_ACTIVE] = "Active",
    };

    qdict_put_str(link, "physical", physical[s->link.state] ?: "unknown");
    qdict_put_str(link, "logical", logical[hfi1_logical_state(s)] ?: "unknown");
    qdict_put_int(link, "lid", FIELD_EX64(s->dc.port_config1,
                                          DCC_CFG_PORT_CONFIG1, TARGET_DLID));
    hfi_inspect_guid(link, "neighbor", s->link.remote_guid);
    qdict_put_bool(link, "frozen", hfi1_is_frozen(s));
    qdict_put_bool(link, "firmware-running", hfi1_8051_is_running(s));
    qdict_put_int(link, "led", s->dc.led);
}

static QList *inspect_send_contexts(const Hfi1State *s)
{
    QList *list = qlist_new();

    for (unsigned i = 0; i < HFI1_SEND_CONTEXTS; i++) {
        const Hfi1SendContext *sc = &s->pio.contexts[i];
        QDict *row;

        if (!(sc->ctrl & R_SEND_CTXT_CTRL_ENABLE_MASK)) {
            continue;
        }
        row = hfi_inspect_row(list, "context", i);
        qdict_put_bool(row, "halted", sc->status);
        qdict_put_int(row, "blocks", FIELD_EX64(sc->ctrl, SEND_CTXT_CTRL,
                                                DEPTH));
        qdict_put_int(row, "head", sc->head);
        qdict_put_int(row, "queued", sc->complete);
        qdict_put_int(row, "credits-freed", sc->freed & R_CREDIT_COUNTER_MASK);
        qdict_put_int(row, "credits-returned",
                      sc->returned & R_CREDIT_COUNTER_MASK);
    }
    return list;
}

static const char *engine_state(const Hfi1SdmaEngine *engine)
{
    if (engine->status & R_SEND_DMA_STATUS_HALTED_MASK) {
        return "halted";
    }
    if (!(engine->ctrl & R_SEND_DMA_CTRL_ENABLE_MASK)) {
        return "disabled";
    }
    return engine->head == engine->tail ? "idle" : "busy";
}

static QList *inspect_engines(const Hfi1State *s)
{
    QList *list = qlist_new();

    for (unsigned i = 0; i < HFI1_SDMA_ENGINES; i++) {
        const Hfi1SdmaEngine *engine = &s->sdma.engines[i];
        QDict *row = hfi_inspect_row(list, "engine", i);

        qdict_put_str(row, "state", engine_state(engine));
        qdict_put_int(row, "descriptors",
                      engine->len_gen & R_SEND_DMA_LEN_GEN_LENGTH_MASK);
        qdict_put_int(row, "head", engine->head);
        qdict_put_int(row, "tail", engine->tail);
        qdict_put_int(row, "generation",
                      extract32(engine->generation, 0,
                                R_SDMA_DESC1_GENERATION_LENGTH));
        qdict_put_int(row, "fetched", engine->fetched_cnt);
    }
    return list;
}

static QList *inspect_receive_contexts(const Hfi1State *s)
{
    QList *list = qlist_new();

    for (unsigned i = 0; i < HFI1_RCV_CONTEXTS; i++) {
        const Hfi1RcvContext *rc = &s->rx.contexts[i];
        QDict *row;

        if (!(rc->ctrl & R_RCV_CTXT_CTRL_ENABLE_MASK)) {
            continue;
        }
        row = hfi_inspect_row(list, "context", i);
        qdict_put_int(row, "entries", rc->hdr_cnt * HFI1_HDRQ_GROUP);
        qdict_put_int(row, "head", FIELD_EX64(rc->hdr_head, RCV_HDR_HEAD,
                                              HEAD));
        qdict_put_int(row, "tail", rc->hdr_tail);
        qdict_put_int(row, "sequence", rc->sequence);
        qdict_put_int(row, "eager-head", rc->egr_index_head);
        qdict_put_int(row, "eager-tail", rc->egr_index_tail);
        qdict_put_bool(row, "stalled", rc->stalled);
        qdict_put_int(row, "overflows", rc->hdr_ovfl_cnt);
    }
    return list;
}

static char *source_name(unsigned source)
{
    static const struct {
        unsigned first;
        unsigned count;
        const char *name;
    } runs[] = {
        { HFI1_IS_CCE_ERR, 1, "CCE error" },
        { HFI1_IS_RCV_ERR, 1, "receive error" },
        { HFI1_IS_MISC_ERR, 1, "MISC error" },
        { HFI1_IS_PIO_ERR, 1, "PIO error" },
        { HFI1_IS_SDMA_ERR, 1, "SDMA error" },
        { HFI1_IS_EGRESS_ERR, 1, "egress error" },
        { HFI1_IS_SEND_ERR, 1, "send error" },
        { HFI1_IS_SDMA_ENG_ERR, HFI1_SDMA_ENGINES, "SDMA engine error" },
        { HFI1_IS_SEND_CTXT_ERR, HFI1_SEND_CONTEXTS, "send context error" },
        { HFI1_IS_SDMA, HFI1_SDMA_ENGINES, "SDMA descriptor" },
        { HFI1_IS_SDMA_PROGRESS, HFI1_SDMA_ENGINES, "SDMA progress" },
        { HFI1_IS_SDMA_IDLE, HFI1_SDMA_ENGINES, "SDMA idle" },
        { HFI1_IS_PBC, 1, "PBC" },
        { HFI1_IS_QSFP, HFI1_QSFP_CAGES, "QSFP" },
        { HFI1_IS_TCRIT, 1, "critical temperature" },
        { HFI1_IS_DCC, 1, "DCC error" },
        { HFI1_IS_LCB, 1, "LCB error" },
        { HFI1_IS_8051, 1, "8051" },
        { HFI1_IS_RCV_AVAIL, HFI1_RCV_CONTEXTS, "receive available" },
        { HFI1_IS_RCV_URGENT, HFI1_RCV_CONTEXTS, "receive urgent" },
        { HFI1_IS_SEND_CREDIT, HFI1_SEND_CONTEXTS, "send credit" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
        unsigned unit = source - runs[i].first;

        if (unit < runs[i].count) {
            return runs[i].count == 1 ? g_strdup(runs[i].name) :
                   g_strdup_printf("%s %u", runs[i].name, unit);
        }
    }
    return g_strdup("reserved");
}

static QList *inspect_interrupts(const Hfi1State *s)
{
    QList *list = qlist_new();

    for (unsigned source = 0; source < HFI1_INT_SOURCES; source++) {
        if (hfi1_table_entry(s->cce.int_status, source, 1)) {
            g_autofree char *name = source_name(source);
            QDict *row = hfi_inspect_row(list, "source", source);

            qdict_put_str(row, "name", name);
            qdict_put_bool(row, "enabled",
                           hfi1_table_entry(s->cce.int_mask, source, 1));
            qdict_put_int(row, "vector", hfi1_table_entry(s->cce.int_map,
                                                          source,
                                                          BITS_PER_BYTE));
        }
    }
    return list;
}

void hfi1_inspect(HfiCard *card, QDict *sections, QDict *link)
{
    const Hfi1State *s = HFI1(card);

    inspect_link(s, link);
    qdict_put(sections, "send-contexts", inspect_send_contexts(s));
    qdict_put(sections, "sdma-engines", inspect_engines(s));
    qdict_put(sections, "receive-contexts", inspect_receive_contexts(s));
    qdict_put(sections, "interrupts", inspect_interrupts(s));
}
