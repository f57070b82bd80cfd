# A short run over each card's data paths, for the builds with sanitizers.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from harness import CARDS
from mpi import netpipe
from traffic import assert_data_flows

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("card", CARDS)
def test_verbs_and_mpi(any_lab, card):
    assert_data_flows(any_lab)
    assert netpipe(any_lab, 128 * 1024)[-1] >= 128 * 1024
