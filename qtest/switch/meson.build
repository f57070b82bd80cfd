# SPDX-License-Identifier: GPL-2.0-or-later

harness_sources += files(
  'rig.c',
)

foreach name : [
  'bad-input',
  'forwarding',
]
  qtests += {'switch-' + name: files(name + '-test.c')}
endforeach
