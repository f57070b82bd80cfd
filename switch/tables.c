/*
 * The tables that the manager writes. Callers have checked every index.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "switch.h"

uint8_t *table_unicast_block(Switch *sw, unsigned first_lid, unsigned lids)
{
    unsigned known = sw->unicast->len;

    if (first_lid + lids > known) {
        g_byte_array_set_size(sw->unicast, first_lid + lids);
        memset(sw->unicast->data + known, NO_ROUTE, sw->unicast->len - known);
    }
    return sw->unicast->data + first_lid;
}

uint64_t *table_multicast_block(Switch *sw, unsigned first, unsigned lids)
{
    g_array_set_size(sw->multicast, MAX(sw->multicast->len, first + lids));
    return &g_array_index(sw->multicast, uint64_t, first);
}

void *table_kept(Port *port, uint16_t attribute, unsigned block, size_t bytes,
                 bool *is_new)
{
    void *key = GUINT_TO_POINTER(attribute << 16 | port->number << 8 | block);
    void *table = g_hash_table_lookup(port->sw->tables, key);

    if (is_new) {
        *is_new = !table;
    }
    if (!table) {
        table = g_malloc0(bytes);
        g_hash_table_insert(port->sw->tables, key, table);
    }
    return table;
}
