# SPDX-License-Identifier: GPL-2.0-or-later

harness_sources += files(
  'driver-card.c',
  'driver-fixture.c',
  'driver.c',
)

foreach name : [
  'chip',
  'link',
  'migration',
  'pio',
  'receive',
]
  qtests += {'qle7140-' + name: files(name + '-test.c')}
endforeach
