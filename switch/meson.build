# SPDX-License-Identifier: GPL-2.0-or-later

switch_libraries = [dependency('gio-unix-2.0'), dependency('libibmad')]

switch_sources = files(
  'agent.c',
  'control.c',
  'ib-pma.c',
  'ib-sma.c',
  'main.c',
  'opa-pma.c',
  'opa-sma.c',
  'plug.c',
  'port.c',
  'relay.c',
  'scheduler.c',
  'tables.c',
  'topology.c',
)
