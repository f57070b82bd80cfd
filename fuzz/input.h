/*
 * A fuzzer's input, read as a list of steps and their arguments.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include "common/peer.h"

typedef struct Input {
    const uint8_t *data;
    size_t length;
} Input;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);

/* Past its end, the input is zeros. */
void take_bytes(Input *input, void *bytes, size_t length);
uint64_t take(Input *input, size_t bytes);
/* One byte may give a small number, a single bit or all ones. */
uint64_t take_number(Input *input);
/* Changes a few of the bytes, or none. */
void take_edits(Input *input, void *bytes, size_t length);
/* Gives @packet another length and lane, and then edits it. */
void take_packet(Input *input, Packet *packet);
/* What a peer can do within the protocol, but for sending packets */
void take_peer_step(Input *input, Peer *peer);

typedef void SetLines(void *driver, bool clock, bool data);
/* A start and some bytes, with no stop */
void take_i2c_transfer(Input *input, SetLines *set_lines, void *driver);

#define TAKE_ONE_OF(input, array) (array)[take(input, 1) % ARRAY_SIZE(array)]

#endif
