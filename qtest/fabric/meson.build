# SPDX-License-Identifier: GPL-2.0-or-later

foreach name : [
  'cable',
  'link',
  'packet',
  'ring',
]
  qtests += {'fabric-' + name: files(name + '-test.c')}
endforeach
