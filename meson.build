# SPDX-License-Identifier: GPL-2.0-or-later

project('qemu-hfi', 'c', version: '0.1.0', license: 'GPL-2.0-or-later',
        meson_version: '>=1.5',
        default_options: ['buildtype=debugoptimized', 'c_std=gnu11',
                          'warning_level=1', 'werror=true'])

cc = meson.get_compiler('c')
fs = import('fs')
python = find_program('/usr/bin/python3')
glib = dependency('glib-2.0')

# QEMU's dialect and its warnings.
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-fno-strict-aliasing',
  '-fno-common', '-fwrapv', '-Wempty-body', '-Wformat-security',
  '-Wignored-qualifiers', '-Wmissing-prototypes', '-Wold-style-definition',
  '-Wredundant-decls', '-Wstrict-prototypes', '-Wtype-limits', '-Wundef',
  '-Wvla', '-Wwrite-strings',
  cc.get_supported_arguments(
    '-Wimplicit-fallthrough=2', '-Wshadow=local', '-Wno-initializer-overrides',
    '-Wno-gnu-variable-sized-type-not-at-end', '-Wno-typedef-redefinition',
    '-Wno-tautological-type-limit-compare'),
  language: 'c')

qemu_sdk = get_option('qemu_sdk')
assert(qemu_sdk != '', 'run make, which fetches QEMU\'s headers')
qemu_source = qemu_sdk / 'source'
qemu_version = fs.read(qemu_source / 'VERSION').strip()
qemu_headers = declare_dependency(
  include_directories: include_directories(
    qemu_sdk / 'generated', qemu_source / 'include', qemu_source,
    qemu_source / 'host/include' / host_machine.cpu_family(),
    qemu_source / 'host/include/generic', is_system: true),
  dependencies: glib)
project_headers = include_directories('include')

# QEMU's utility library, for programs of our own. It needs QOM.
qom_sources = []
foreach name : ['container', 'object', 'object_interfaces', 'qom-qobject']
  qom_sources += qemu_source / 'qom' / name + '.c'
endforeach
qemu_util = declare_dependency(
  link_whole: static_library('qom', qom_sources, dependencies: qemu_headers),
  dependencies: [qemu_headers, cc.find_library('qemuutil', dirs: qemu_sdk),
                 cc.find_library('m'), dependency('threads'),
                 dependency('gmodule-no-export-2.0'), dependency('zlib')])

# The sanitized build has the fuzzers, and counts the lines that run.
sanitizers = []
preload = 'libqemu-hfi.so'
if get_option('sanitize')
  flags = ['-fsanitize=address,undefined,fuzzer-no-link',
           '-fno-sanitize-recover=all', '-fno-omit-frame-pointer',
           '-fprofile-instr-generate=' +
           meson.project_build_root() / 'profiles/%m.profraw',
           '-fcoverage-mapping']
  sanitizers = declare_dependency(compile_args: flags, link_args: flags)
  clang_runtimes = run_command(cc.cmd_array(), '-print-runtime-dir',
                               check: true).stdout().strip()
  preload = clang_runtimes / 'libclang_rt.asan-x86_64.so:' + preload
endif

# An installation is laid out there as the build folder is.
home = get_option('prefix') / get_option('libdir') / 'qemu-hfi'

subdir('fabric')
subdir('traffic')
subdir('hw')
subdir('plugin')

# Without the plugin, scripts/own-qemu supplies qemu-hfi.
qemu_hfi = []
if get_option('plugin')
  # QEMU defines most of its symbols, so they stay undefined here.
  qemu_hfi = shared_module('qemu-hfi', link_whole: [models, qtest_accelerator],
                           dependencies: sanitizers,
                           install: true, install_dir: home)
  configure_file(
    input: 'plugin/qemu-hfi.in', output: 'qemu-hfi', install_dir: home,
    configuration: {'QEMU_VERSION': qemu_version, 'PRELOAD': preload})
else
  install_data(meson.project_build_root() / 'qemu-hfi', install_dir: home)
endif

subdir('switch')
hfi_switch = executable('hfi-switch', 'switch/main.c', dependencies: switch,
                        include_directories: project_headers,
                        install: true, install_dir: home)

subdir('firmware-stub')
subdir('lab')
subdir('guest-tests')
subdir('qtest')
subdir('fuzz')
subdir('packaging')
