/*
 * A port of either card or of the switch, with a mock peer on its cable.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "any-port/victim.h"

enum { BYSTANDER = 1, PORT };

typedef struct VictimTest {
    void (*run)(Victim *victim);
    PeerTransport transport;
    const CardType *type;   /* NULL for the switch */
} VictimTest;

static void run_on_card(const void *data)
{
    const VictimTest *test = data;
    Card *card = card_start(test->type, test->transport, "");

    test->run(&(Victim) { card->peer, qtest_pid(card->machine->qts), card });
    card_stop(card);
}

static void run_on_switch(const void *data)
{
    const VictimTest *test = data;
    Rig *rig = rig_start_active(PORT, "");
    Victim victim = {
        rig->hosts[PORT], atoi(g_subprocess_get_identifier(rig->process)),
        .rig = rig,
    };

    victim.peer->transport = test->transport;
    peer_disconnect(victim.peer);
    victim_check_next_peer(&victim);
    test->run(&victim);
    rig_stop(rig);
}

static void add_test(const char *path, VictimTest test)
{
    g_autofree char *name = g_strconcat(
        path, "/", test.type ? test.type->device : "switch", NULL);

    g_test_add_data_func_full(name, g_memdup2(&test, sizeof(test)),
                              test.type ? run_on_card : run_on_switch, g_free);
}

void victim_add_test(const char *path, void (*run)(Victim *victim),
                     PeerTransport transport)
{
    for (size_t i = 0; i < ARRAY_SIZE(card_types); i++) {
        add_test(path, (VictimTest) { run, transport, card_types[i] });
    }
    add_test(path, (VictimTest) { run, transport });
}

void victim_expect_hang_up(Victim *victim, const char *reason)
{
    g_autofree char *message =
        g_strdup_printf("*warning: %s: cable disconnected: %s",
                        victim->card ? "hfi0" : "switch:2", reason);

    WAIT_FOR(victim->peer->socket < 0);
    if (victim->card) {
        machine_expect_log(victim->card->machine, message);
    } else {
        rig_expect_warning(victim->rig, message);
    }
}

void victim_expect_link_down(Victim *victim)
{
    if (victim->card) {
        victim->card->type->expect_link_down(victim->card);
    } else {
        WAIT_FOR(rig_is_down(victim->rig, PATH(), PORT));
    }
}

void victim_start_over(Victim *victim)
{
    if (victim->card) {
        card_check_recovery(victim->card);
    } else {
        settle();
        peer_discard(victim->rig->hosts[BYSTANDER]);
        victim_check_next_peer(victim);
    }
}

void victim_check_next_peer(Victim *victim)
{
    peer_connect(victim->peer);
    if (victim->card) {
        victim->card->type->link_up(victim->card, NULL);
        card_check_traffic(victim->card);
        return;
    }
    peer_poll(victim->peer);
    rig_check_return(victim->rig, PORT);
}

void victim_check_traffic(Victim *victim)
{
    if (victim->card) {
        card_check_traffic(victim->card);
    } else {
        rig_check_traffic(victim->rig, PORT);
    }
}

void victim_send(Victim *victim, const Packet *packet)
{
    if (victim->card) {
        victim->card->type->send(victim->card, packet);
    } else {
        peer_send(victim->rig->hosts[BYSTANDER], packet);
    }
}
