# SPDX-License-Identifier: BSD-3-Clause

# Each folder sets `sources`, `deps` (dependency objects) and, if it needs them, `cflags`.
apps = {}
app_targets = []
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
    app_targets += apps[app]
endforeach
app_targets += get_variable('sim_libs', [])
if app_targets.length() > 0
    alias_target('apps', app_targets)
endif
