# SPDX-License-Identifier: BSD-3-Clause

programs = {'processes': {'runs': {'': {'hugepages': '32'}}}}
