# SPDX-License-Identifier: GPL-2.0-or-later

foreach name : ['dma', 'extremes', 'life', 'state']
  qtests += {'any-card-' + name: files(name + '-test.c')}
endforeach
