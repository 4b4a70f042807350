# SPDX-License-Identifier: BSD-3-Clause

# Steering, held to an interpreter of its meaning.
programs = {}
