/*
 * The tests' HFI 100 driver: what comes before and after a test.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

void hfi1_attach(Hfi1 *hfi, Machine *machine, unsigned slot)
{
    *hfi = (Hfi1) { machine };
    slot_init(&hfi->slot, machine, slot);
}

static void run_test(const void *data)
{
    const Hfi1Test *test = data;
    g_autofree char *properties = g_strdup_printf(
        "guid=%llu%s%s", TEST_GUID, test->properties ? "," : "",
        test->properties ?: "");
    Card *card = card_start_at(&hfi1_card, test->transport, properties,
                               test->stage);

    test->run(card->driver);
    card_bring_up(card, test->end);
    hfi1_check_traffic(card->driver);
    card_stop(card);
}

void hfi1_register_test(const char *path, const Hfi1Test *test)
{
    g_test_add_data_func_full(path, g_memdup2(test, sizeof(*test)), run_test,
                              g_free);
}

void hfi1_check_traffic(Hfi1 *hfi)
{
    const Packet *small = PACKET();
    const Packet *large = PACKET(.payload_bytes = TEST_MTU);

    pio_check_delivery(&hfi->pio, small);
    sdma_send(&hfi->sdma[0], large);
    peer_expect(hfi->peer, large);
    queue_check_delivery(&hfi->verbs, PACKET(
        .payload_bytes = MIN(TEST_MTU, hfi->verbs.buffer_bytes)));
}

void hfi1_check_traffic_to(Hfi1 *from, Hfi1 *to)
{
    const Packet *small = PACKET();
    const Packet *large = PACKET(.payload_bytes = TEST_MTU);

    pio_send(&from->pio, small);
    queue_expect(&to->verbs, small);
    sdma_send(&from->sdma[0], large);
    queue_expect(&to->verbs, large);
}

void hfi1_inject(Hfi1 *hfi, const char *format, ...)
{
    g_autofree char *id = g_strdup_printf("hfi%u", hfi->slot.index);
    g_autofree char *fault = NULL;
    va_list values;

    va_start(values, format);
    fault = g_strdup_vprintf(format, values);
    va_end(values);
    machine_inject(hfi->machine, id, fault);
}
