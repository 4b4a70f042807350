# SPDX-License-Identifier: BSD-3-Clause

transcript = executable('transcript', 'draw.c', 'transcript.c',
        include_directories: '../model',
        link_with: rig,
        dependencies: rig_deps)
test('differential-front-ends', tap, protocol: 'tap',
        args: [pytest, files('test_front_ends.py')],
        env: test_env,
        depends: [test_depends, transcript, model_executables],
        suite: ['kernel', 'plain'],
        timeout: 900)
