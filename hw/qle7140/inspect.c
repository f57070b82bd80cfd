/*
 * InfiniPath QLE7140: the card's state, decoded, with no side effect.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qobject/qdict.h"
#include "qobject/qlist.h"
#include "qle7140.h"

static void inspect_link(const QleState *s, QDict *link)
{
    static const char *const physical[] = {
        [QLE_DISABLED] = "disabled", [QLE_LINK_UP] = "up",
        [QLE_POLLING] = "polling", [QLE_SLEEPING] = "sleeping",
    };
    static const char *const logical[] = { "Down", "Init", "Armed", "Active" };

    qdict_put_str(link, "physical", physical[s->link.training]);
    qdict_put_str(link, "logical", logical[s->link.state]);
    hfi_inspect_guid(link, "neighbor",
                     s->card.port.cable->link.peer.identity.guid);
    qdict_put_bool(link, "frozen", qle_is_frozen(s));
    qdict_put_int(link, "led", FIELD_EX64(s->board.ext_ctrl, EXT_CTRL, LEDS));
}

static QList *inspect_buffers(const QleState *s)
{
    static const char *const states[QLE_BUFFER_STATES] = {
        [QLE_BUFFER_FILLING] = "filling", [QLE_BUFFER_WATCHED] = "filling",
        [QLE_BUFFER_QUEUED] = "queued", [QLE_BUFFER_FAILED] = "failed",
    };
    QList *list = qlist_new();

    for (unsigned i = 0; i < QLE_BUFFERS; i++) {
        const QleBuffer *buffer = &s->pio.buffers[i];

        if (buffer->state != QLE_BUFFER_FREE) {
            QDict *row = hfi_inspect_row(list, "buffer", i);

            qdict_put_str(row, "state", states[buffer->state]);
            qdict_put_int(row, "generation", buffer->generation);
            qdict_put_int(row, "dwords", buffer->dwords);
        }
    }
    return list;
}

static QList *inspect_contexts(const QleState *s)
{
    QList *list = qlist_new();

    for (unsigned i = 0; i < QLE_CONTEXTS; i++) {
        const QleContext *rc = &s->rx.contexts[i];

        if (qle_context_is_enabled(s, i)) {
            QDict *row = hfi_inspect_row(list, "context", i);

            qdict_put_int(row, "head", rc->hdr_head);
            qdict_put_int(row, "tail", rc->hdr_tail);
            qdict_put_int(row, "eager-head", rc->egr_index_head);
            qdict_put_int(row, "eager-tail", rc->egr_index_tail);
            qdict_put_bool(row, "stalled", rc->stalled);
        }
    }
    return list;
}

static const char *source_name(uint64_t bit)
{
    return bit & R_INT_RCV_URGENT_MASK ? "receive urgent" :
           bit & R_INT_RCV_AVAIL_MASK ? "receive available" :
           bit & R_INT_GPIO_MASK ? "GPIO" :
           bit & R_INT_PIO_BUF_AVAIL_MASK ? "send buffer available" :
           bit & R_INT_ERROR_MASK ? "error" : "reserved";
}

static QList *inspect_interrupts(const QleEvents *sources)
{
    QList *list = qlist_new();

    for (unsigned i = 0; i < QLE_INTERRUPT_SOURCES; i++) {
        if (sources->status & BIT_ULL(i)) {
            QDict *row = hfi_inspect_row(list, "source", i);

            qdict_put_str(row, "name", source_name(BIT_ULL(i)));
            qdict_put_bool(row, "enabled", sources->mask & BIT_ULL(i));
        }
    }
    return list;
}

void qle_inspect(HfiCard *card, QDict *sections, QDict *link)
{
    const QleState *s = QLE7140(card);

    inspect_link(s, link);
    qdict_put(sections, "send-buffers", inspect_buffers(s));
    qdict_put(sections, "receive-contexts", inspect_contexts(s));
    qdict_put(sections, "interrupts",
              inspect_interrupts(&s->interrupts.sources));
}
