# SPDX-License-Identifier: BSD-3-Clause
"""These tests run inside rdmapmd-sim, which fails the run if it sees a violation."""

import contextlib
import os

import pytest

pytest.register_assert_rewrite("stock.program", "stock.wire")

from .testpmd import Testpmd  # noqa: E402
from .wire import Host, Wire  # noqa: E402

os.environ["PATH"] += ":/usr/sbin:/sbin"


@pytest.fixture
def wires():
    with contextlib.closing(Wire("wire0")) as first, contextlib.closing(Wire("wire1")) as second:
        yield first, second


@pytest.fixture
def host():
    """Makes a host, 192.0.2.(N + 1), of wireN."""
    with contextlib.ExitStack() as stack:
        yield lambda port: stack.enter_context(
            contextlib.closing(Host(f"wire{port}", f"192.0.2.{port + 1}"))
        )


@pytest.fixture(scope="class")
def class_testpmd(request):
    with Testpmd(*getattr(request.cls, "options", ())) as testpmd:
        yield testpmd


@pytest.fixture
def testpmd(class_testpmd):
    """One process on both ports serves a whole class. Each test undoes its changes."""
    with class_testpmd.cleanup:
        yield class_testpmd
