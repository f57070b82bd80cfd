/*
 * Waiting for QEMUs and mock peers, which move only while a test waits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_WAIT_H
#define QTEST_COMMON_WAIT_H

/*
 * Moves one party on, by @ns of virtual time if it has a clock. Returns
 * whether it still has something under way.
 */
typedef bool WaitPump(void *party, int64_t ns);

void wait_add_party(WaitPump *pump, void *party);
void wait_remove_party(void *party);

typedef struct Wait {
    const char *what;
    int64_t deadline;
    unsigned rounds;
} Wait;

void wait_round(Wait *wait);

/* Fails the test unless @condition comes true. */
#define WAIT_FOR(condition) do { \
    Wait wait_ = { G_STRLOC ": " #condition }; \
    while (!(condition)) { \
        wait_round(&wait_); \
    } \
} while (0)

/* Lets all that is under way finish, to show that something did not happen. */
void settle(void);

#endif
