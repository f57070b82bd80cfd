/*
 * What a guest, a peer and an operator can do to either card.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qom/qom-qobject.h"
#include "hw/common/card.h"
#include "../hw/common/csr-internal.h"
#include "cards.h"

/* So that the memory that the drivers take for them has a bound */
enum { MAX_STEPS = 48 };

DeviceState *card_device(Card *card)
{
    g_autofree char *path = g_strdup_printf("/machine/peripheral/hfi%u",
                                            card->slot->index);

    return DEVICE(object_resolve_path(path, NULL));
}

/* The units that the drivers have started are the first and the last. */
static uint64_t take_register(Input *input, Card *card)
{
    const CsrFile *csrs = &HFI_CARD(card_device(card))->csrs;
    const CsrRow *row = csr_row(csrs, 1 + take(input, 2) %
                                      (csrs->map->rows->len - 1));
    unsigned units = row->count / row->elements;
    uint64_t address = row->info->addr;

    if (units > 1) {
        address += (take_number(input) + units - 1) % units *
                   row->block->addr_stride;
    }
    if (row->elements > 1) {
        address += take(input, 1) % row->elements * CSR_BYTES;
    }
    return address;
}

static void write_register(Input *input, Card *card)
{
    uint64_t csr = take_register(input, card);

    card_write(card, csr, take_number(input));
}

static void change_register(Input *input, Card *card)
{
    uint64_t csr = take_register(input, card);

    card_write(card, csr, card_read(card, csr) ^ take_number(input));
}

static void access_at(Input *input, uint64_t address)
{
    unsigned options = take(input, 1), size = 1 << options % 4;
    uint64_t value = take_number(input);

    if (options & BIT(7)) {
        qtest_memread(NULL, address, &value, size);
    } else {
        qtest_memwrite(NULL, address, &value, size);
    }
}

static void access_bar(Input *input, Card *card)
{
    access_at(input, card->slot->bar + take(input, 4) % card->type->bar_bytes);
}

static void access_config(Input *input, Card *card)
{
    uint64_t offset = take(input, 2) % PCIE_CONFIG_SPACE_SIZE;

    /* A BAR over the drivers' memory would fail them, and not the card. */
    if (offset + sizeof(uint64_t) <= PCI_BASE_ADDRESS_0 ||
        offset >= PCI_CAPABILITY_LIST) {
        access_at(input, card->slot->card.address + offset);
    }
}

static void edit_memory(Input *input, Card *card)
{
    size_t taken = card->machine->allocated - card->first_byte;

    take_edits(input, card->machine->ram + card->first_byte +
               take(input, 1) * KiB * 4 % taken, UINT8_MAX);
}

static uint64_t take_target(Input *input, Card *card)
{
    const uint64_t bases[] = {
        card->first_byte, card->slot->bar, card->slot->card.address +
        PCI_CAPABILITY_LIST, BIT_ULL(47),
    };
    uint64_t base = TAKE_ONE_OF(input, bases);

    return base + take(input, 1) * sizeof(uint32_t);
}

static void aim_dma(Input *input, Card *card)
{
    card->type->aim_dma(card, take_target(input, card));
}

static void aim_interrupts(Input *input, Card *card)
{
    uint64_t target = take_target(input, card);

    card->type->aim_interrupts(card, target, take_number(input));
}

static void deliver(Input *input, Card *card, Packet *packet)
{
    take_packet(input, packet);
    for (unsigned count = 1 + take(input, 1) % 40; count; count--) {
        peer_try_send(card->peer, packet);
    }
}

static void receive_verbs(Input *input, Card *card)
{
    Packet packet = take(input, 1) % 4 ? *PACKET() : *PACKET_SMP();

    deliver(input, card, &packet);
}

static void receive_expected(Input *input, Card *card)
{
    unsigned context = take(input, 1);
    Packet packet;

    card->type->prepare_expected(card, &packet, context, take_number(input));
    for (unsigned count = take(input, 1) % 4; count; count--) {
        take_step(input, card);
    }
    deliver(input, card, &packet);
}

static void send_packets(Input *input, Card *card)
{
    Packet packet = *PACKET();

    take_packet(input, &packet);
    packet.length = MIN(packet.length, 4 * KiB);
    for (unsigned count = 1 + take(input, 1) % 12; count; count--) {
        card->type->send(card, &packet);
    }
}

static void act_as_peer(Input *input, Card *card)
{
    take_peer_step(input, card->peer);
}

static void pass_time(Input *input, Card *card)
{
    run_qemu(NULL, BIT_ULL(take(input, 1) % 35));
}

static void inject(Input *input, Card *card)
{
    char text[UINT8_MAX + 1] = {};
    size_t length = strnlen((const char *)input->data,
                            MIN(input->length, UINT8_MAX));
    Error *err = NULL;

    take_bytes(input, text, length);
    /* QMP passes nothing else on. */
    if (g_utf8_validate(text, length, NULL)) {
        object_property_set_str(OBJECT(card_device(card)), "fault", text, &err);
        error_free(err);
    }
}

static void inspect(Input *input, Card *card)
{
    static const char *const properties[] = {
        "inspect", "statistics", "fault-help", "cable-mode",
    };

    qobject_unref(object_property_get_qobject(OBJECT(card_device(card)),
                                              TAKE_ONE_OF(input, properties),
                                              &error_abort));
}

void look_at_stopped_card(Card *card)
{
    qobject_unref(object_property_get_qobject(OBJECT(card_device(card)),
                                              "inspect", NULL));
    card_read(card, 0);
}

static void act_as_driver(Input *input, Card *card)
{
    (card->type == &hfi1_card ? take_hfi1_step : take_qle7140_step)(input,
                                                                    card);
}

static unsigned steps_taken;

void take_step(Input *input, Card *card)
{
    static void (*const steps[])(Input *, Card *) = {
        inject, write_register, write_register, change_register,
        change_register, access_bar, access_config, edit_memory, aim_dma,
        aim_interrupts, receive_verbs, receive_expected, send_packets,
        act_as_peer, pass_time, inspect, act_as_driver, act_as_driver,
        act_as_driver,
    };

    if (steps_taken++ < MAX_STEPS) {
        TAKE_ONE_OF(input, steps)(input, card);
        run_qemu(NULL, 0);
    }
}

void take_steps(Input *input, Card *card)
{
    while (input->length && steps_taken < MAX_STEPS) {
        take_step(input, card);
    }
    card_push_traffic(card);
    settle();
}

void finish_input(Card *card)
{
    Object *device = OBJECT(card_device(card));

    steps_taken = 0;
    object_property_set_str(device, "fault", "clear", &error_abort);
    HFI_CARD(device)->guid = CARD_GUID;
    card_start_over(card);
    card_check_traffic(card);
}
