/*
 * hfi-switch's command line.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <glib-unix.h>
#include <locale.h>
#include <sys/file.h>
#include <sys/resource.h>
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"
#include "agent.h"

#define GUID_PREFIX 0x0011750102000000ull
#define GUID_SERIAL_BITS 24
#define REBOOT_MS 8000

static char *fabric_name, *topology, *guid_text, *capture, *fault;
static char **listens, **connects, **folders;
static int ports, hosts;
static gboolean marks_fecn;

static const GOptionEntry options[] = {
    { "fabric", 0, 0, G_OPTION_ARG_STRING, &fabric_name,
      "What the switch is (default: omni-path)", "omni-path|infiniband" },
    { "ports", 0, 0, G_OPTION_ARG_INT, &ports,
      "How many ports a lone switch has (default: 48)", "N" },
    { "guid", 0, 0, G_OPTION_ARG_STRING, &guid_text,
      "A lone switch's GUID (default: random)", "GUID" },
    { "topology", 0, 0, G_OPTION_ARG_FILENAME, &topology,
      "Be all the switches of a file in ibnetdiscover's format", "FILE" },
    { "hosts", 0, 0, G_OPTION_ARG_INT, &hosts,
      "Have sockets for the first N hosts only", "N" },
    { "listen", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &listens,
      "Take host N's cable there, and not at N.sock", "N=HOST:PORT" },
    { "connect", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &connects,
      "Lead host N's cable to another switch", "N=HOST:PORT|PATH" },
    { "fecn", 0, 0, G_OPTION_ARG_NONE, &marks_fecn,
      "Mark packets that had to wait, whatever the manager has set" },
    { "capture", 0, 0, G_OPTION_ARG_FILENAME, &capture,
      "Write every packet there, for Wireshark", "FILE" },
    { "fault", 0, 0, G_OPTION_ARG_FILENAME, &fault,
      "Inject a fault into the switch that is running in FOLDER",
      "'SWITCH:PORT KIND [KEY=VALUE...]'" },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &folders, NULL,
      "FOLDER" },
    {}
};

#define die(...) do { \
    error_report(__VA_ARGS__); \
    exit(EXIT_FAILURE); \
} while (0)

static void parse_options(int argc, char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;

    g_option_context_set_summary(context, "An Omni-Path or InfiniBand switch. "
                                 "Host N's cable goes to FOLDER/N.sock.");
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        die("%s", error->message);
    }
    if (!folders || folders[1]) {
        die("name one FOLDER for the sockets; see --help");
    }
}

static void choose_kind(Fabric *fabric)
{
    if (!fabric_name || !g_ascii_strcasecmp(fabric_name, "omni-path")) {
        fabric->kind = WIRE_FABRIC_OMNI_PATH;
        fabric->agents = &opa_agents;
    } else if (!g_ascii_strcasecmp(fabric_name, "infiniband")) {
        fabric->kind = WIRE_FABRIC_INFINIBAND;
        fabric->agents = &ib_agents;
    } else {
        die("--fabric %s is neither omni-path nor infiniband", fabric_name);
    }
}

static void build_switches(Fabric *fabric)
{
    uint64_t guid = deposit64(GUID_PREFIX, 0, GUID_SERIAL_BITS, g_random_int());

    if (topology && (ports || guid_text)) {
        die("with --topology, the file gives the ports and the GUIDs");
    }
    if (ports < 0 || ports > MAX_PORTS) {
        die("--ports %d is not one of 1..%d", ports, MAX_PORTS);
    }
    if (guid_text && (parse_uint_full(guid_text, 0, &guid) || !guid)) {
        die("--guid %s is not a GUID", guid_text);
    }
    if (topology) {
        fabric_read_topology(fabric, topology, &error_fatal);
    } else {
        fabric_add_lone_switch(fabric, ports ?: MAX_PORTS, guid);
    }
    if (hosts < 0 || hosts > fabric->host_ports->len) {
        die("%d hosts were asked for, and there are ports for %u", hosts,
            fabric->host_ports->len);
    }
}

static void plug_as_asked(Fabric *fabric, char **requests,
                          bool (*plug)(Port *, const char *, Error **))
{
    for (; requests && *requests; requests++) {
        const char *rest;
        unsigned host;
        Port *port;

        if (qemu_strtoui(*requests, &rest, 10, &host) || *rest != '=' ||
            !host || host > fabric->host_ports->len) {
            die("'%s' is not N=ADDRESS, with N one of 1..%u", *requests,
                fabric->host_ports->len);
        }
        port = fabric->host_ports->pdata[host - 1];
        if (port->plug) {
            die("host %u has two addresses", host);
        }
        plug(port, rest + 1, &error_fatal);
    }
}

static void lay_cables(Fabric *fabric)
{
    plug_as_asked(fabric, listens, plug_listen);
    plug_as_asked(fabric, connects, plug_dial);
    for (unsigned i = 0; i < (hosts ?: fabric->host_ports->len); i++) {
        g_autofree char *path = g_strdup_printf("./%u.sock", i + 1);
        Port *port = fabric->host_ports->pdata[i];

        if (!port->plug) {
            plug_listen(port, path, &error_fatal);
        }
    }
}

static gboolean train_links(void *opaque)
{
    Fabric *fabric = opaque;

    fabric->is_rebooting = false;
    for (unsigned i = 0; i < fabric->switches->len; i++) {
        Switch *sw = fabric->switches->pdata[i];

        for (unsigned port = 1; port <= sw->port_count; port++) {
            port_update_link(&sw->ports[port]);
        }
    }
    for (unsigned i = 0; i < fabric->plugs->len; i++) {
        scheduler_wake(fabric->plugs->pdata[i]);
    }
    return G_SOURCE_REMOVE;
}

/*
 * opa-fm trusts that a switch still has its tables unless a sweep has found
 * it gone, which takes seconds. So one that follows another is slow to link.
 */
static void boot(Fabric *fabric)
{
    fabric->is_rebooting = fabric->kind == WIRE_FABRIC_OMNI_PATH &&
                           g_file_test(CONTROL_SOCKET, G_FILE_TEST_EXISTS);
    if (fabric->is_rebooting) {
        g_timeout_add(REBOOT_MS, train_links, fabric);
    } else {
        train_links(fabric);
    }
}

/* From there, a socket's address is short however long the folder's is. */
static void enter_folder(void)
{
    if (chdir(folders[0])) {
        die("cannot enter '%s': %s", folders[0], strerror(errno));
    }
}

static void take_folder(void)
{
    if (g_mkdir_with_parents(folders[0], S_IRWXU)) {
        die("cannot make '%s': %s", folders[0], strerror(errno));
    }
    if (flock(open(folders[0], O_RDONLY | O_DIRECTORY), LOCK_EX | LOCK_NB)) {
        die("another switch is running in '%s'", folders[0]);
    }
}

/* A relative path was typed from where the switch started. */
static void anchor_paths(char **requests)
{
    for (; requests && *requests; requests++) {
        char *equals = strchr(*requests, '=');

        if (equals && strchr(equals, '/')) {
            g_autofree char *path = g_canonicalize_filename(equals + 1, NULL);
            g_autofree char *host = *requests;

            *equals = '\0';
            *requests = g_strconcat(host, "=", path, NULL);
        }
    }
}

static void allow_many_sockets(void)
{
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

/* A leak checker reports only at an exit. */
static gboolean end(void *unused)
{
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    static Fabric fabric;

    error_init(argv[0]);
    setlocale(LC_CTYPE, "");
    parse_options(argc, argv);
    if (fault) {
        enter_folder();
        return !control_send(fault, &error_fatal);
    }

    fabric_init(&fabric);
    fabric.marks_fecn = marks_fecn;
    fabric.capture.path = capture;
    choose_kind(&fabric);
    build_switches(&fabric);
    anchor_paths(listens);
    anchor_paths(connects);
    umask(S_IRWXG | S_IRWXO);
    allow_many_sockets();
    take_folder();
    hfi_capture_open(&fabric.capture, &error_fatal);
    enter_folder();
    lay_cables(&fabric);
    boot(&fabric);
    control_listen(&fabric, &error_fatal);
    g_unix_signal_add(SIGTERM, end, NULL);

    puts("ready");
    fflush(stdout);
    g_main_loop_run(g_main_loop_new(NULL, false));
    return EXIT_SUCCESS;
}
