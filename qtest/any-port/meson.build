# SPDX-License-Identifier: GPL-2.0-or-later

qtests += {'any-port-bad-peer': files('bad-peer-test.c', 'victim.c')}
