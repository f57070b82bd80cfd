# SPDX-License-Identifier: GPL-2.0-or-later

traffic_sources = files('capture.c', 'impair.c')
