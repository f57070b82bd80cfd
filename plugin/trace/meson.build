# Named and placed as in QEMU's own build.
#
# SPDX-License-Identifier: GPL-2.0-or-later

tracetool = [python, qemu_source / 'scripts/tracetool.py', '--backend=log',
             '--group=hw_hfi']
trace_sources = []
foreach format : ['h', 'c']
  trace_sources += custom_target(
    input: '../../hw/trace-events', output: 'trace-hw_hfi.' + format,
    command: [tracetool, '--format=' + format, '@INPUT@', '@OUTPUT@'])
endforeach
