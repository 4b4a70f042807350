# SPDX-License-Identifier: BSD-3-Clause

# Each folder sets `sources`, `deps` (dependency objects) and, if it needs them, `cflags`.
apps = {}
foreach app: ['sim', 'doctor', 'perf']
    if not fs.exists(app / 'meson.build')
        continue
    endif
    sources = []
    deps = []
    cflags = []
    subdir(app)
    apps += {app: executable('rdmapmd-' + app, sources,
            c_args: cflags,
            dependencies: deps,
            install: true)}
endforeach
