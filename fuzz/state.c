/*
 * Fuzzes saved state: a card at work is saved, tampered with, loaded and used.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-core.h"
#include "io/channel-buffer.h"
#include "migration/qemu-file.h"
#include "migration/vmstate.h"
#include "system/runstate.h"
#include "cards.h"

enum { MAX_FIELDS = 64 };

/* Field by field, or else nearly every edit would fall in a large buffer. */
static size_t save(DeviceState *device, QIOChannelBuffer *buffer, QEMUFile *out,
                   size_t starts[MAX_FIELDS])
{
    const VMStateDescription *whole = qdev_get_vmsd(device);
    size_t count = 0;

    for (const VMStateField *field = whole->fields; field->name; field++) {
        const VMStateDescription one = {
            whole->name, .version_id = whole->version_id,
            .pre_save = count ? NULL : whole->pre_save,
            .fields = (const VMStateField[]) { *field, VMSTATE_END_OF_LIST() },
        };

        g_assert_cmpint(vmstate_save_state(out, &one, device, NULL), ==, 0);
        qemu_fflush(out);
        starts[++count] = buffer->usage;
    }
    return count;
}

static void tamper(Input *input, QIOChannelBuffer *buffer, const size_t *starts,
                   size_t fields)
{
    size_t field = take(input, 1) % fields;
    size_t offset = starts[field] +
                    take(input, 2) % (starts[field + 1] - starts[field]);
    uint64_t bits = take_number(input);

    for (; bits && offset < buffer->usage; bits >>= BITS_PER_BYTE) {
        buffer->data[offset++] ^= bits;
    }
}

static void reload(Input *input, DeviceState *device)
{
    const VMStateDescription *vmsd = qdev_get_vmsd(device);
    QIOChannelBuffer *buffer = qio_channel_buffer_new(2 * MiB);
    QEMUFile *out = qemu_file_new_output(QIO_CHANNEL(buffer));
    QEMUFile *in = qemu_file_new_input(QIO_CHANNEL(buffer));
    size_t starts[MAX_FIELDS] = {}, fields = save(device, buffer, out, starts);
    unsigned edits = take(input, 1) % 8;
    bool loaded;

    g_assert(fields);
    for (unsigned i = 0; i < edits; i++) {
        tamper(input, buffer, starts, fields);
    }
    buffer->offset = 0;
    loaded = !vmstate_load_state(in, vmsd, device, vmsd->version_id);
    /* Whatever a guest can bring about must load again. */
    g_assert_true(loaded || edits);
    qemu_fclose(in);
    qemu_fclose(out);
    object_unref(buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    Input input = { data, length };
    Card *card = TAKE_ONE_OF(&input, cards);

    for (unsigned steps = take(&input, 1) % 8; steps; steps--) {
        take_step(&input, card);
    }
    vm_stop(RUN_STATE_PAUSED);
    /* After a failed loadvm, a user can still tell the machine to go on. */
    reload(&input, card_device(card));
    look_at_stopped_card(card);
    vm_start();
    take_steps(&input, card);
    finish_input(card);
    return 0;
}
