# SPDX-License-Identifier: GPL-2.0-or-later

harness_sources += files(
  'driver-card.c',
  'driver-chip.c',
  'driver-fixture.c',
  'driver-link.c',
  'driver-qsfp.c',
  'driver-receive.c',
  'driver-send.c',
)

foreach name : [
  'bad-peer',
  'cable',
  'counters',
  'diagnostics',
  'egress',
  'eprom',
  'example',
  'expected',
  'fault-requests',
  'faults',
  'firmware',
  'interrupts',
  'link',
  'migration',
  'pcie',
  'pio',
  'pio-window',
  'qsfp',
  'receive',
  'registers',
  'routing',
  'sdma',
  'startup',
]
  qtests += {'hfi1-' + name: files(name + '-test.c')}
endforeach
