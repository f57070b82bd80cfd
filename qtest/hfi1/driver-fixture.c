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
    Peer *peer = peer_new(test->transport);
    g_autofree char *chardev = peer_chardev_option(peer);
    Machine *machine = machine_start(
        "%s -device hfi1,id=hfi0,bus=rp0,chardev=cable,guid=%llu%s%s", chardev,
        TEST_GUID, test->properties ? "," : "", test->properties ?: "");
    Hfi1 hfi;

    hfi1_attach(&hfi, machine, 0);
    hfi.peer = peer;
    peer_connect(peer);
    if (test->stage != STAGE_POWERED) {
        hfi1_probe(&hfi);
    }
    if (test->stage == STAGE_ACTIVE) {
        hfi1_link_up(&hfi);
    }
    test->run(&hfi);
    machine_stop(machine);
    peer_free(peer);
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
    queue_check_delivery(&hfi->verbs, large);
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
