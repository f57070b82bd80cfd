# Requests to end, which must leave nothing running.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import signal
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def raise_on_interrupt() -> None:
    """Unwind on any request to end, and let no second one cut that short."""
    def interrupt(*_: object) -> None:
        for number in INTERRUPTS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in INTERRUPTS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)


@contextmanager
def postponed() -> Iterator[None]:
    """Hold them back without a signal mask, which children would inherit."""
    arrived: list[int] = []
    handlers = {number: signal.signal(number, lambda n, _: arrived.append(n))
                for number in INTERRUPTS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in arrived:
            signal.raise_signal(each)
