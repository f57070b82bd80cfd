# SPDX-License-Identifier: GPL-2.0-or-later

fabric_sources = files('backlog.c', 'cable.c', 'crc.c', 'link.c',
                       'packet.c', 'ring.c')
