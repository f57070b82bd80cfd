/*
 * The cards that a fuzzer has inside QEMU, each Active with a mock peer.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FUZZ_CARDS_H
#define FUZZ_CARDS_H

#include "common/card.h"
#include "input.h"

enum { CARD_GUID = 0x1234 };

typedef int Main(int argc, char **argv, char **environment);

/* libFuzzer and the C library declare these in no header. */
int LLVMFuzzerRunDriver(int *argc, char ***argv,
                        int (*test)(const uint8_t *data, size_t length));
__attribute__((visibility("default")))
int __libc_start_main(Main *qemu_main, int argc, char **argv, void *init,
                      void *fini, void *loader_fini, void *stack_end);

/* qemu.c */
extern Card *cards[ARRAY_SIZE(card_types)];
bool run_qemu(void *unused, int64_t ns);

/* steps.c */
DeviceState *card_device(Card *card);
/* As a user can with the monitor, whatever has just been loaded */
void look_at_stopped_card(Card *card);
void take_step(Input *input, Card *card);
void take_steps(Input *input, Card *card);
/* Whatever was done to the card, a reset must let it carry traffic again. */
void finish_input(Card *card);

/* hfi1-steps.c and qle7140-steps.c: what only that chip's driver would do */
void take_hfi1_step(Input *input, Card *card);
void take_qle7140_step(Input *input, Card *card);

#endif
