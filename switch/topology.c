/*
 * Switches and their cables, from a file in ibnetdiscover's format.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/units.h"
#include "switch.h"

#define MAX_FILE_BYTES (32 * MiB)
#define MAX_LINE_BYTES 4096
#define MAX_HOST_PORTS 255
#define FIRST_GUID 0x0011750102000001ull

/* A switch or a host. */
typedef struct Node {
    char *name;
    unsigned port_count;
    unsigned order;
    Switch *sw;
} Node;

typedef struct End {
    Node *node;
    unsigned port;
} End;

/* A cable as a line gives it; its far node may come later. */
typedef struct Mention {
    End near;
    char *far_name;
    unsigned far_port;
    unsigned line;
} Mention;

typedef struct Reader {
    Fabric *fabric;
    GHashTable *nodes;      /* by name */
    GHashTable *guids;
    GHashTable *far_ends;   /* of each end that has a cable, as end_key()s */
    GArray *mentions;
    GTree *hosts;           /* the switch's port for each host's end */
    Node *current;
    uint64_t next_guid;     /* from a switchguid= line */
    unsigned line;
} Reader;

void fabric_init(Fabric *fabric)
{
    *fabric = (Fabric) {
        .switches = g_ptr_array_new(), .host_ports = g_ptr_array_new(),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .plugs = g_ptr_array_new(),
    };
}

static Switch *add_switch(Fabric *fabric, const char *name,
                          const char *description, unsigned ports,
                          uint64_t guid)
{
    Switch *sw = g_new(Switch, 1);

    *sw = (Switch) {
        fabric, g_strdup(name), g_strdup(description), guid, ports,
        g_new0(Port, ports + 1), .unicast = g_byte_array_new(),
        .multicast = g_array_new(false, true, sizeof(uint64_t)),
        .tables = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    for (unsigned i = 0; i <= ports; i++) {
        sw->ports[i].sw = sw;
        sw->ports[i].number = i;
        sw->ports[i].state = i ? PORT_DOWN : PORT_ACTIVE;
    }
    g_ptr_array_add(fabric->switches, sw);
    g_hash_table_insert(fabric->by_name, sw->name, sw);
    return sw;
}

void fabric_add_lone_switch(Fabric *fabric, unsigned ports, uint64_t guid)
{
    Switch *sw = add_switch(fabric, "switch", "hfi-switch", ports, guid);

    for (unsigned i = 1; i <= ports; i++) {
        g_ptr_array_add(fabric->host_ports, &sw->ports[i]);
    }
}

/* Returns the groups of a match, or NULL. */
static GStrv match(GRegex **cache, const char *pattern, const char *line)
{
    g_autoptr(GMatchInfo) info = NULL;

    *cache = *cache ?: g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0,
                                   NULL);
    return g_regex_match(*cache, line, 0, &info) ?
           g_match_info_fetch_all(info) : NULL;
}

static bool read_switch(Reader *r, Node *node, const char *description,
                        Error **errp)
{
    uint64_t guid = r->next_guid;

    if (r->fabric->switches->len == MAX_SWITCHES) {
        error_setg(errp, "there are more than %d switches", MAX_SWITCHES);
        return false;
    }
    if (!guid && (g_ascii_strncasecmp(node->name, "S-", 2) ||
                  strlen(node->name) != strlen("S-0123456789abcdef") ||
                  qemu_strtou64(node->name + 2, NULL, 16, &guid))) {
        guid = FIRST_GUID + r->fabric->switches->len;
    }
    node->sw = add_switch(r->fabric, node->name,
                          description && *description ? description :
                          node->name, node->port_count, guid);
    if (!g_hash_table_add(r->guids, &node->sw->guid)) {
        error_setg(errp, "another switch has GUID 0x%016" PRIx64, guid);
        return false;
    }
    return true;
}

static bool read_node(Reader *r, GStrv groups, Error **errp)
{
    enum { KIND = 1, PORTS, NAME, DESCRIPTION };
    bool is_switch = !g_ascii_strcasecmp(groups[KIND], "switch");
    unsigned limit = is_switch ? MAX_PORTS : MAX_HOST_PORTS, ports;

    if (qemu_strtoui(groups[PORTS], NULL, 10, &ports) || !ports ||
        ports > limit) {
        error_setg(errp, "%s ports is not one of 1..%u", groups[PORTS], limit);
        return false;
    }
    if (g_hash_table_contains(r->nodes, groups[NAME])) {
        error_setg(errp, "\"%s\" is defined twice", groups[NAME]);
        return false;
    }
    r->current = g_new(Node, 1);
    *r->current = (Node) {
        g_strdup(groups[NAME]), ports, g_hash_table_size(r->nodes),
    };
    g_hash_table_insert(r->nodes, r->current->name, r->current);
    return !is_switch || read_switch(r, r->current, groups[DESCRIPTION], errp);
}

static bool read_line(Reader *r, const char *line, Error **errp)
{
    static GRegex *setting, *node, *cable;
    g_auto(GStrv) groups = NULL;
    bool is_good = true;

    if (!*line || *line == '#') {
        return true;
    }
    groups = match(&cable, "^\\[(\\d{1,3})\\](?:\\[ext \\d+\\]|\\(\\w+\\))*"
                   "\\s*\"([^\"]+)\"\\s*\\[(\\d{1,3})\\]", line);
    if (groups && r->current) {
        Mention mention = {
            { r->current, atoi(groups[1]) }, g_strdup(groups[2]),
            atoi(groups[3]), r->line,
        };

        g_array_append_val(r->mentions, mention);
        return true;
    }
    groups = groups ?: match(&setting, "^(\\w+)\\s*=\\s*(?:0x)?([0-9a-f]*)",
                             line);
    if (groups && *line != '[') {
        if (!g_ascii_strcasecmp(groups[1], "switchguid")) {
            r->next_guid = g_ascii_strtoull(groups[2], NULL, 16);
        }
        return true;
    }
    groups = groups ?: match(&node, "^(switch|ca|hca)\\s+(\\d+)\\s+\"([^\"]+)\""
                             "(?:\\s*#\\s*\"([^\"]*)\")?", line);
    if (!groups || *line == '[') {
        error_setg(errp, "expected 'Switch PORTS \"NAME\"', 'Ca PORTS "
                   "\"NAME\"', or under one of them '[PORT] \"NAME\"[PORT]'");
        return false;
    }
    is_good = read_node(r, groups, errp);
    r->next_guid = 0;
    return is_good;
}

/* It sorts by node, and then by port. */
static void *end_key(End end)
{
    return GSIZE_TO_POINTER((size_t)end.node->order << 8 | end.port);
}

static bool claim(Reader *r, End end, End far, Error **errp)
{
    void *known;

    if (!end.port || end.port > end.node->port_count) {
        error_setg(errp, "\"%s\" has no port %u", end.node->name, end.port);
        return false;
    }
    known = g_hash_table_lookup(r->far_ends, end_key(end));
    if ((known && known != end_key(far)) || end_key(end) == end_key(far)) {
        error_setg(errp, "port %u of \"%s\" has two cables", end.port,
                   end.node->name);
        return false;
    }
    g_hash_table_insert(r->far_ends, end_key(end), end_key(far));
    if (end.node->sw && far.node->sw) {
        end.node->sw->ports[end.port].neighbor =
            &far.node->sw->ports[MIN(far.port, far.node->port_count)];
    } else if (end.node->sw) {
        g_tree_insert(r->hosts, end_key(far), &end.node->sw->ports[end.port]);
    }
    return true;
}

static bool lay_cable(Reader *r, const Mention *mention, Error **errp)
{
    End far = {
        g_hash_table_lookup(r->nodes, mention->far_name), mention->far_port,
    };

    r->line = mention->line;
    if (!far.node) {
        error_setg(errp, "\"%s\" is not defined", mention->far_name);
        return false;
    }
    if (!far.node->sw && !mention->near.node->sw) {
        error_setg(errp, "a cable needs a switch at one end");
        return false;
    }
    return claim(r, mention->near, far, errp) &&
           claim(r, far, mention->near, errp);
}

static bool read_all(Reader *r, FILE *file, Error **errp)
{
    char line[MAX_LINE_BYTES];

    while (fgets(line, sizeof(line), file)) {
        const char *text = line;

        r->line++;
        if (ftell(file) > MAX_FILE_BYTES || r->line > MAX_FILE_BYTES / 16 ||
            (!strchr(line, '\n') && !feof(file))) {
            error_setg(errp, "not text with lines of under %d bytes, and at "
                       "most 32 MiB", MAX_LINE_BYTES);
            return false;
        }
        strstart(text, "\xef\xbb\xbf", &text);
        if (!read_line(r, g_strstrip((char *)text), errp)) {
            return false;
        }
    }
    for (unsigned i = 0; i < r->mentions->len; i++) {
        if (!lay_cable(r, &g_array_index(r->mentions, Mention, i), errp)) {
            return false;
        }
    }
    if (!r->fabric->switches->len) {
        error_setg(errp, "there is no switch");
    }
    return r->fabric->switches->len;
}

static int compare_keys(const void *one, const void *other)
{
    return (one > other) - (one < other);
}

static gboolean add_host_port(void *key, void *port, void *host_ports)
{
    g_ptr_array_add(host_ports, port);
    return false;
}

static void free_node(void *node)
{
    g_free(((Node *)node)->name);
    g_free(node);
}

static void clear_mention(void *mention)
{
    g_free(((Mention *)mention)->far_name);
}

bool fabric_read_topology(Fabric *fabric, const char *path, Error **errp)
{
    ERRP_GUARD();
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal,
                                                        NULL, free_node);
    g_autoptr(GHashTable) guids = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) far_ends = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) mentions = g_array_new(false, false, sizeof(Mention));
    g_autoptr(GTree) hosts = g_tree_new(compare_keys);
    Reader reader = { fabric, nodes, guids, far_ends, mentions, hosts };
    FILE *file = fopen(path, "r");

    if (!file) {
        error_setg_file_open(errp, errno, path);
        return false;
    }
    g_array_set_clear_func(mentions, clear_mention);
    if (read_all(&reader, file, errp)) {
        g_tree_foreach(hosts, add_host_port, fabric->host_ports);
    } else {
        error_prepend(errp, "%s:%u: ", path, reader.line);
    }
    fclose(file);
    return !*errp;
}
