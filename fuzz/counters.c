/*
 * Where scenario.py tells libFuzzer which of Python's lines have run.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

__attribute__((section("__libfuzzer_extra_counters")))
unsigned char line_counters[65536];
