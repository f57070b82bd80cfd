# SPDX-License-Identifier: GPL-2.0-or-later

switch_libraries = [dependency('gio-unix-2.0'), dependency('libibmad')]

switch_sources = files(
  'agent.c',
  'control.c',
  'ib-pma.c',
  'ib-sampler.c',
  'ib-sma.c',
  'opa-pma.c',
  'opa-sma.c',
  'plug.c',
  'port.c',
  'relay.c',
  'scheduler.c',
  'tables.c',
  'topology.c',
)

switch_needs = [qemu_util, switch_libraries, sanitizers]
switch = declare_dependency(
  link_with: static_library('switch', switch_sources, fabric_sources,
                            traffic_sources, dependencies: switch_needs,
                            include_directories: project_headers),
  dependencies: switch_needs)
