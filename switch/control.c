/*
 * Faults for the switch's ports. A request is a datagram of text, and the
 * answer is "ok" or what is wrong with it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <gio/gunixsocketaddress.h>
#include <glib-unix.h>
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "switch.h"

#define MAX_TEXT_BYTES 1024
#define ANSWER_SECONDS 10
#define SUCCESS "ok"

typedef enum Kind {
    DROP = HFI_DROP, CORRUPT = HFI_CORRUPT, FECN = HFI_FECN,
    CABLE_PULL, CABLE_PLUG, LINK_BOUNCE, EGRESS_HOLD, EGRESS_RELEASE, CLEAR,
    KINDS
} Kind;

static const char *const kind_names[KINDS + 1] = {
    [DROP] = "drop", [CORRUPT] = "corrupt", [FECN] = "fecn",
    [CABLE_PULL] = "cable-pull", [CABLE_PLUG] = "cable-plug",
    [LINK_BOUNCE] = "link-bounce", [EGRESS_HOLD] = "egress-hold",
    [EGRESS_RELEASE] = "egress-release", [CLEAR] = "clear",
};

static GSocket *control;

static Port *find_port(Fabric *fabric, char *name, Error **errp)
{
    char *colon = strrchr(name, ':');
    unsigned number;
    Switch *sw;

    if (colon) {
        *colon = '\0';
    }
    sw = g_hash_table_lookup(fabric->by_name, name);
    if (!sw || !colon) {
        error_setg(errp, "'%s' is not SWITCH:PORT; the first switch is '%s'",
                   name, ((Switch *)fabric->switches->pdata[0])->name);
        return NULL;
    }
    if (qemu_strtoui(colon + 1, NULL, 10, &number) || !number ||
        number > sw->port_count) {
        error_setg(errp, "port %s is not one of 1..%u", colon + 1,
                   sw->port_count);
        return NULL;
    }
    return &sw->ports[number];
}

static bool parse_setting(HfiPacketRule *rule, const char *setting)
{
    const char *value;
    uint64_t opcode;

    if (stristart(setting, "opcode=", &value) &&
        hfi_parse_number(value, UINT8_MAX, &opcode)) {
        rule->opcode = opcode;
        return true;
    }
    if (stristart(setting, "mgmt=", &value)) {
        rule->management = !g_ascii_strcasecmp(value, "on");
        return rule->management || !g_ascii_strcasecmp(value, "off");
    }
    return (stristart(setting, "rate=", &value) &&
            hfi_parse_rate(value, &rule->rate)) ||
           (stristart(setting, "seed=", &value) &&
            hfi_parse_number(value, UINT64_MAX, &rule->seed)) ||
           (stristart(setting, "count=", &value) &&
            hfi_parse_number(value, UINT64_MAX, &rule->left));
}

static void impair(Port *port, Kind kind, char **settings, Error **errp)
{
    HfiPacketRule rule = {
        HFI_FAULT_CERTAIN, .left = UINT64_MAX, .opcode = -1,
    };

    for (; *settings; settings++) {
        if (!parse_setting(&rule, *settings)) {
            error_setg(errp, "%s is not one of rate=0..1, seed=N, count=N, "
                       "opcode=0..255 and mgmt=on|off", *settings);
            return;
        }
    }
    port->rules[kind] = rule;
    port->is_impaired = true;
}

static void apply(Port *port, Kind kind)
{
    if (kind == CLEAR) {
        memset(port->rules, 0, sizeof(port->rules));
        port->is_impaired = false;
    }
    port->pulled = kind == CABLE_PULL ||
                   (port->pulled && kind != CABLE_PLUG && kind != CLEAR);
    port->held = kind == EGRESS_HOLD ||
                 (port->held && kind != EGRESS_RELEASE && kind != CLEAR);
    if (kind == CABLE_PULL || kind == LINK_BOUNCE) {
        port_lose_link(port);
    }
    port_update_link(port);
    if (port->plug) {
        scheduler_wake(port->plug);
    }
}

static void obey(Fabric *fabric, const char *request, Error **errp)
{
    g_autofree char *choices = g_strjoinv(", ", (char **)kind_names + DROP);
    g_auto(GStrv) words = NULL;
    Kind kind = DROP;
    Port *port;

    if (!g_shell_parse_argv(request, NULL, &words, NULL) || !words[1]) {
        error_setg(errp, "write SWITCH:PORT KIND [KEY=VALUE...]");
        return;
    }
    port = find_port(fabric, words[0], errp);
    if (!port) {
        return;
    }
    while (kind < KINDS && g_ascii_strcasecmp(kind_names[kind], words[1])) {
        kind++;
    }
    if (kind == KINDS) {
        error_setg(errp, "a switch has no fault '%s'; it has %s", words[1],
                   choices);
    } else if (kind <= FECN) {
        impair(port, kind, words + 2, errp);
    } else if (words[2]) {
        error_setg(errp, "%s takes no keys", kind_names[kind]);
    } else if (kind == EGRESS_HOLD && !port->plug) {
        error_setg(errp, "only a port with a socket can hold packets");
    } else {
        apply(port, kind);
    }
}

static gboolean request_came(int fd, GIOCondition condition, void *fabric)
{
    g_autoptr(GSocketAddress) sender = NULL;
    char request[MAX_TEXT_BYTES + 1] = {};
    const char *answer = SUCCESS;
    Error *err = NULL;

    g_socket_receive_from(control, &sender, request, MAX_TEXT_BYTES, NULL,
                          NULL);
    if (strlen(request) == MAX_TEXT_BYTES) {
        error_setg(&err, "a request must be under %d bytes", MAX_TEXT_BYTES);
    } else {
        obey(fabric, request, &err);
    }
    answer = err ? error_get_pretty(err) : answer;
    g_socket_send_to(control, sender, answer, strlen(answer), NULL, NULL);
    error_free(err);
    return G_SOURCE_CONTINUE;
}

bool control_listen(Fabric *fabric, Error **errp)
{
    g_autoptr(GSocketAddress) address =
        g_unix_socket_address_new(CONTROL_SOCKET);

    control = listen_at(address, G_SOCKET_TYPE_DATAGRAM, errp);
    if (control) {
        g_unix_fd_add(g_socket_get_fd(control), G_IO_IN, request_came, fabric);
    }
    return control;
}

bool control_send(const char *request, Error **errp)
{
    g_autoptr(GSocketAddress) address =
        g_unix_socket_address_new(CONTROL_SOCKET);
    g_autoptr(GSocket) socket = g_socket_new(G_SOCKET_FAMILY_UNIX,
                                             G_SOCKET_TYPE_DATAGRAM, 0, NULL);
    g_autoptr(GError) error = NULL;
    char answer[2 * MAX_TEXT_BYTES] = {};

    /* With this, the kernel gives the socket an address for the answer. */
    g_socket_set_option(socket, SOL_SOCKET, SO_PASSCRED, true, NULL);
    g_socket_set_timeout(socket, ANSWER_SECONDS);
    if (!g_socket_connect(socket, address, NULL, &error) ||
        g_socket_send(socket, request, strlen(request), NULL, &error) < 0 ||
        g_socket_receive(socket, answer, sizeof(answer) - 1, NULL,
                         &error) < 0) {
        error_setg(errp, "no switch answers there: %s", error->message);
    } else if (strcmp(answer, SUCCESS)) {
        error_setg(errp, "%s", answer);
    }
    return !strcmp(answer, SUCCESS);
}
