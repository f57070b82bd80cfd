/*
 * An hfi-switch under test, with mock hosts.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <glib/gstdio.h>
#include <sys/prctl.h>
#include "qemu/bswap.h"
#include "switch/rig.h"

enum { HOST_GUID = 0x1000, GSI_QPN = 1, PHYSICAL_POLLING = 2 };

/* libibmad knows only InfiniBand, so these are Omni-Path's offsets. */
enum { OPA_DR_LIDS = 32, OPA_INITIAL_PATH = 40, OPA_SMP_DATA = 176 };
/* Of the last byte of a field, in its attribute */
enum { OPA_PORT_LID = 3, OPA_PORT_STATES = 19, OPA_UNICAST_TOP = 15 };
enum { OPA_PHYSICAL_SHIFT = 4, OPA_ONE_BLOCK = 1 << 24 };

static bool is_opa(const Rig *rig)
{
    return rig->fabric == WIRE_FABRIC_OMNI_PATH;
}

static void end_with_parent(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static GSubprocess *spawn(const char *folder, const char *arguments)
{
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
        G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
    g_autofree char *program = g_canonicalize_filename(
        g_getenv("HFI_SWITCH") ?:
        g_test_get_filename(G_TEST_BUILT, "..", "hfi-switch", NULL), NULL);
    g_autofree char *quoted = g_shell_quote(program);
    g_autofree char *line = g_strdup_printf("%s %s .", quoted, arguments);
    g_auto(GStrv) argv = NULL;

    g_assert_true(g_shell_parse_argv(line, NULL, &argv, NULL));
    g_subprocess_launcher_set_cwd(launcher, folder);
    g_subprocess_launcher_set_child_setup(launcher, end_with_parent, NULL,
                                          NULL);
    return g_subprocess_launcher_spawnv(launcher, (const char **)argv, NULL);
}

static GSubprocess *spawn_anew(char **folder, const char *arguments,
                               const char *topology)
{
    g_autofree char *line = g_strconcat(
        arguments, topology ? " --topology=fabric.txt" : "", NULL);
    g_autofree char *file = NULL;

    *folder = g_dir_make_tmp("hfi-switch-XXXXXX", NULL);
    file = g_build_filename(*folder, "fabric.txt", NULL);
    g_assert_true(!topology || g_file_set_contents(file, topology, -1, NULL));
    return spawn(*folder, line);
}

static void remove_folder(char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        g_unlink(path);
    }
    g_assert_no_errno(g_rmdir(folder));
    g_free(folder);
}

/* Returns its output if it fails. */
static char *finish(GSubprocess *owned)
{
    g_autoptr(GSubprocess) process = owned;
    g_autofree char *output = NULL;

    g_subprocess_communicate_utf8(process, NULL, NULL, &output, NULL, NULL);
    g_assert_true(g_subprocess_get_if_exited(process));
    return g_subprocess_get_successful(process) ? NULL :
           g_strchomp(g_steal_pointer(&output));
}

char *rig_run_to_failure(const char *arguments, const char *topology)
{
    char *folder;
    char *errors = finish(spawn_anew(&folder, arguments, topology));

    remove_folder(folder);
    return errors;
}

void rig_expect_warning(Rig *rig, const char *pattern)
{
    g_autofree char *line = g_data_input_stream_read_line(rig->output, NULL,
                                                          NULL, NULL);

    if (!g_pattern_match_simple(pattern, line ?: "")) {
        g_error("the switch said \"%s\", not \"%s\"", line, pattern);
    }
}

Rig *rig_start(WireFabric fabric, const char *arguments, const char *topology)
{
    g_autofree char *line = g_strdup_printf("--fabric=%s %s",
                                            wire_fabric_name(fabric),
                                            arguments);
    Rig *rig = g_new0(Rig, 1);

    rig->fabric = fabric;
    rig->process = spawn_anew(&rig->folder, line, topology);
    rig->output = g_data_input_stream_new(
        g_subprocess_get_stdout_pipe(rig->process));
    rig_expect_warning(rig, "ready");
    return rig;
}

void rig_stop(Rig *rig)
{
    g_subprocess_send_signal(rig->process, SIGTERM);
    rig_expect_warning(rig, "");
    g_assert_true(g_subprocess_wait_check(rig->process, NULL, NULL));
    for (unsigned i = 1; i <= RIG_HOSTS; i++) {
        g_clear_pointer(&rig->hosts[i], peer_free);
    }
    g_object_unref(rig->output);
    g_object_unref(rig->process);
    remove_folder(rig->folder);
    g_free(rig);
}

char *rig_try_fault(Rig *rig, const char *fault)
{
    g_autofree char *option = g_strdup_printf("--fault='%s'", fault);

    return finish(spawn(rig->folder, option));
}

void rig_fault(Rig *rig, const char *fault)
{
    g_assert_cmpstr(rig_try_fault(rig, fault), ==, NULL);
}

Peer *rig_new_host(Rig *rig, unsigned host)
{
    g_autofree char *path = g_strdup_printf("%s/%u.sock", rig->folder, host);

    g_clear_pointer(&rig->hosts[host], peer_free);
    rig->hosts[host] = peer_new_for(path);
    rig->hosts[host]->fabric = rig->fabric;
    rig->hosts[host]->identity = (LinkIdentity) { HOST_GUID + host, .port = 1 };
    return rig->hosts[host];
}

Peer *rig_link(Rig *rig, unsigned host)
{
    Peer *peer = rig_new_host(rig, host);

    peer_connect(peer);
    peer_poll(peer);
    WAIT_FOR(link_is_up(&peer->cable.link));
    return peer;
}

void rig_exchange(Rig *rig, unsigned dlid, const uint8_t *mad, size_t length,
                  uint8_t *answer)
{
    bool is_smp = mad[1] != IB_PERFORMANCE_CLASS;
    Cable *cable = &rig->hosts[1]->cable;
    Packet packet = *PACKET_SMP(
        .sc = is_smp ? PACKET_MANAGEMENT_SC : 0, .qpn = is_smp ? 0 : GSI_QPN,
        .dlid = dlid, .slid = 1, .payload_bytes = length,
        .extension = (uint64_t)!is_smp << 56);
    RingPacket arrived;

    memcpy(packet.bytes + packet.header_bytes, mad, length);
    peer_send(rig->hosts[1], &packet);
    while (answer) {
        WAIT_FOR(cable_peek(cable, sc_lane(packet.sc), &arrived));
        memcpy(answer, arrived.data + packet.header_bytes,
               MIN(IB_MAD_SIZE, arrived.length - packet.header_bytes));
        cable_pop(cable, sc_lane(packet.sc), &arrived);
        /* Traps come in between. */
        answer = mad_get_field(answer, 0, IB_MAD_RESPONSE_F) ? NULL : answer;
    }
}

static void put_header(uint8_t *mad, unsigned class, unsigned method,
                       unsigned attribute, unsigned modifier)
{
    mad_set_field(mad, 0, IB_MAD_BASEVER_F, 1);
    mad_set_field(mad, 0, IB_MAD_CLASSVER_F, 1);
    mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, class);
    mad_set_field(mad, 0, IB_MAD_METHOD_F, method);
    mad_set_field(mad, 0, IB_MAD_ATTRID_F, attribute);
    mad_set_field(mad, 0, IB_MAD_ATTRMOD_F, modifier);
}

unsigned rig_smp(Rig *rig, const uint8_t *path, unsigned method,
                 unsigned attribute, unsigned modifier, uint8_t *data)
{
    uint8_t mad[IB_MAD_SIZE] = {}, route[IB_SUBNET_PATH_HOPS_MAX] = { 0, 1 };
    uint8_t *payload = mad + (is_opa(rig) ? OPA_SMP_DATA : IB_SMP_DATA_OFFS);
    size_t hops = strlen((const char *)path);

    memcpy(route + 2, path, hops);
    put_header(mad, IB_SMI_DIRECT_CLASS, method, attribute, modifier);
    mad_set_field(mad, 0, IB_DRSMP_HOPPTR_F, 1);
    mad_set_field(mad, 0, IB_DRSMP_HOPCNT_F, hops + 1);
    if (is_opa(rig)) {
        mad_set_field(mad, 0, IB_MAD_BASEVER_F, OPA_MAD_VERSION);
        mad_set_field(mad, 0, IB_MAD_CLASSVER_F, OPA_MAD_VERSION);
        mad_set_field(mad, 0, IB_MAD_ATTRMOD_F, modifier | OPA_ONE_BLOCK);
        stq_be_p(mad + OPA_DR_LIDS, UINT64_MAX);
        memcpy(mad + OPA_INITIAL_PATH, route, sizeof(route));
    } else {
        mad_set_field(mad, 0, IB_DRSMP_DRSLID_F, PACKET_PERMISSIVE_LID);
        mad_set_field(mad, 0, IB_DRSMP_DRDLID_F, PACKET_PERMISSIVE_LID);
        mad_set_array(mad, 0, IB_DRSMP_PATH_F, route);
    }
    memcpy(payload, data, IB_SMP_DATA_SIZE);
    rig_exchange(rig, PACKET_PERMISSIVE_LID, mad, sizeof(mad), mad);
    memcpy(data, payload, IB_SMP_DATA_SIZE);
    return mad_get_field(mad, 0, IB_DRSMP_STATUS_F);
}

void rig_pma(Rig *rig, unsigned method, unsigned attribute, uint8_t *data)
{
    uint8_t mad[IB_MAD_SIZE] = {};

    put_header(mad, IB_PERFORMANCE_CLASS, method, attribute, 0);
    memcpy(mad + IB_PC_DATA_OFFS, data, IB_PC_DATA_SZ);
    rig_exchange(rig, SWITCH_LID, mad, sizeof(mad), mad);
    g_assert_cmphex(mad_get_field(mad, 0, IB_MAD_STATUS_F), ==, 0);
    memcpy(data, mad + IB_PC_DATA_OFFS, IB_PC_DATA_SZ);
}

uint64_t rig_counter(Rig *rig, unsigned port, enum MAD_FIELDS field)
{
    uint8_t data[IB_PC_DATA_SZ] = { 0, port };

    rig_pma(rig, IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS, data);
    return mad_get_field(data, 0, field);
}

/* Puts a value of up to a byte where the rig's fabric has the field. */
static uint8_t *put(Rig *rig, uint8_t *data, enum MAD_FIELDS ib_field,
                    unsigned opa_offset, uint8_t value)
{
    if (is_opa(rig)) {
        data[opa_offset] = ib_field == IB_PORT_PHYS_STATE_F ?
                           value << OPA_PHYSICAL_SHIFT : value;
    } else {
        mad_set_field(data, 0, ib_field, value);
    }
    return data;
}

#define BLANK ((uint8_t[IB_SMP_DATA_SIZE]) {})

static void set(Rig *rig, const uint8_t *path, unsigned attribute,
                unsigned modifier, uint8_t *data)
{
    g_assert_cmphex(rig_smp(rig, path, IB_MAD_METHOD_SET, attribute, modifier,
                            data), ==, 0);
}

bool rig_is_down(Rig *rig, const uint8_t *path, unsigned port)
{
    uint8_t data[IB_SMP_DATA_SIZE] = {};

    rig_smp(rig, path, IB_MAD_METHOD_GET, IB_ATTR_PORT_INFO, port, data);
    return (is_opa(rig) ? data[OPA_PORT_STATES] % (1 << OPA_PHYSICAL_SHIFT) :
            mad_get_field(data, 0, IB_PORT_STATE_F)) == STATE_DOWN;
}

void rig_enable(Rig *rig, const uint8_t *path, unsigned port)
{
    set(rig, path, IB_ATTR_PORT_INFO, port,
        put(rig, BLANK, IB_PORT_PHYS_STATE_F, OPA_PORT_STATES,
            PHYSICAL_POLLING));
}

void rig_activate(Rig *rig, const uint8_t *path, unsigned port)
{
    /* A host can see the link up before the switch does. */
    WAIT_FOR(!rig_is_down(rig, path, port));
    for (unsigned state = STATE_ARMED; state <= STATE_ACTIVE; state++) {
        set(rig, path, IB_ATTR_PORT_INFO, port,
            put(rig, BLANK, IB_PORT_STATE_F, OPA_PORT_STATES, state));
    }
}

void rig_route(Rig *rig, const uint8_t *path, unsigned lid,
               const uint8_t ports[IB_SMP_DATA_SIZE])
{
    uint8_t data[IB_SMP_DATA_SIZE] = {};

    if (!is_opa(rig)) {
        mad_set_field(data, 0, IB_PORT_SMLID_F, 1);
    }
    set(rig, path, IB_ATTR_PORT_INFO, 0,
        put(rig, data, IB_PORT_LID_F, OPA_PORT_LID, lid));
    set(rig, path, IB_ATTR_SWITCH_INFO, 0,
        put(rig, BLANK, IB_SW_LINEAR_FDB_TOP_F, OPA_UNICAST_TOP,
            IB_SMP_DATA_SIZE - 1));
    set(rig, path, IB_ATTR_LINEARFORWTBL, 0, memcpy(data, ports, sizeof(data)));
}

Rig *rig_start_active(unsigned hosts, const char *arguments)
{
    Rig *rig = rig_start(WIRE_FABRIC_INFINIBAND, arguments, NULL);
    uint8_t ports[IB_SMP_DATA_SIZE];

    memset(ports, UINT8_MAX, sizeof(ports));
    for (unsigned host = 1; host <= hosts; host++) {
        rig_link(rig, host);
        rig_activate(rig, PATH(), host);
        ports[host] = host;
    }
    rig_route(rig, PATH(), SWITCH_LID, ports);
    return rig;
}

void rig_check_delivery(Rig *rig, unsigned from, unsigned to)
{
    const Packet *packet = PACKET(.slid = from, .dlid = to,
                                  .payload_bytes = 2048);

    peer_send(rig->hosts[from], packet);
    peer_expect(rig->hosts[to], packet);
}

void rig_check_traffic(Rig *rig, unsigned host)
{
    rig_check_delivery(rig, 1, host);
    rig_check_delivery(rig, host, 1);
}

void rig_check_return(Rig *rig, unsigned host)
{
    WAIT_FOR(link_is_up(&rig->hosts[host]->cable.link));
    rig_activate(rig, PATH(), host);
    rig_check_traffic(rig, host);
}
