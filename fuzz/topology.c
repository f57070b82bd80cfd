/*
 * Fuzzes the reader of topology files.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "common/file.h"
#include "../switch/switch.h"
#include "input.h"

static void check_cables(const Switch *sw)
{
    for (unsigned i = 0; i <= sw->port_count; i++) {
        const Port *port = &sw->ports[i];

        g_assert_true(!port->neighbor ||
                      (i && port->neighbor != port &&
                       port->neighbor->neighbor == port));
    }
}

/* hfi-switch keeps its switches for as long as it runs. */
static void free_switch(void *opaque)
{
    Switch *sw = opaque;

    g_free(sw->name);
    g_free(sw->description);
    g_free(sw->ports);
    g_byte_array_unref(sw->unicast);
    g_array_unref(sw->multicast);
    g_hash_table_unref(sw->tables);
    g_free(sw);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    int fd = anonymous_file("topology", 0);
    g_autofree char *path = anonymous_file_path(fd);
    Error *err = NULL;
    Fabric fabric;

    g_assert_cmpint(qemu_write_full(fd, data, length), ==, length);
    fabric_init(&fabric);
    if (fabric_read_topology(&fabric, path, &err)) {
        for (unsigned i = 0; i < fabric.switches->len; i++) {
            check_cables(fabric.switches->pdata[i]);
        }
    } else {
        g_assert_true(g_str_has_prefix(error_get_pretty(err), path));
        error_free(err);
    }
    g_ptr_array_set_free_func(fabric.switches, free_switch);
    g_ptr_array_unref(fabric.switches);
    g_ptr_array_unref(fabric.host_ports);
    g_ptr_array_unref(fabric.plugs);
    g_hash_table_unref(fabric.by_name);
    close(fd);
    return 0;
}
