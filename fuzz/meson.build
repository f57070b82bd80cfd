# The fuzzers; docs/testing.md describes them. Every build compiles them, and
# the sanitized one links them.
#
# SPDX-License-Identifier: GPL-2.0-or-later

fuzz_needs = [qtest_headers, switch_libraries, sanitizers]
in_qemu = {'hfi1': 'card.c', 'qle7140': 'card.c', 'state': 'state.c'}
programs = {'switch': 'switch.c', 'cable': 'cable.c', 'topology': 'topology.c'}
card_steps = files('qemu.c', 'steps.c', 'hfi1-steps.c', 'qle7140-steps.c')

objects = {}
foreach name, source : in_qemu + programs
  objects += {name: static_library(
    name + '-steps', source, name in in_qemu ? card_steps : [], 'input.c',
    c_args: '-DCARD=@0@'.format((name == 'qle7140').to_int()),
    dependencies: fuzz_needs, pic: true, gnu_symbol_visibility: 'hidden')}
endforeach
counters = static_library('counters', 'counters.c', pic: true)

if not get_option('sanitize')
  subdir_done()
endif

libfuzzer = declare_dependency(
  link_args: ['-Wl,--whole-archive',
              clang_runtimes / 'libclang_rt.fuzzer_no_main-x86_64.a',
              '-Wl,--no-whole-archive', '-lstdc++', '-lm'])

foreach name : in_qemu.keys()
  shared_module(name, link_whole: objects[name], link_with: harness_library,
                name_prefix: '', dependencies: [fuzz_needs, libfuzzer])
endforeach

foreach name : programs.keys()
  executable(name, link_whole: objects[name], link_args: '-fsanitize=fuzzer',
             dependencies: [harness, switch])
endforeach

shared_module('scenario', link_whole: counters, name_prefix: '',
              dependencies: libfuzzer)

configure_file(input: 'run.in', output: 'run', configuration: {
  'PRELOAD': preload, 'IN_QEMU': '|'.join(in_qemu.keys()),
  'PROGRAMS': '|'.join(programs.keys())})
run_command('ln', '-sfn', meson.project_source_root(),
            meson.current_build_dir() / 'source', check: true)
