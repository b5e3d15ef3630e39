# SPDX-License-Identifier: BSD-2-Clause
"""run-unittests.py MODULE REGEX: runs, under MPI, the tests of a module whose full names match."""

import re
import sys
import unittest
from collections.abc import Iterator


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


module, pattern = sys.argv[1:]
__import__("mpi4py.MPI")  # starts MPI, which not every module does
tests = flatten(unittest.defaultTestLoader.loadTestsFromModule(__import__(module)))
chosen = unittest.TestSuite(test for test in tests if re.search(pattern, test.id()))
sys.exit(not unittest.TextTestRunner(verbosity=2).run(chosen).wasSuccessful())
