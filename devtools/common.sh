# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# Sourced by the scripts beside it. Changes to the top of the checkout.

set -euo pipefail
script=$(realpath "$0")
caller_dir=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The distribution's Python has the modules that its packages brought; one first on PATH may not.
python=/usr/bin/python3
[[ -x $python ]] || python=python3
export PYTHONDONTWRITEBYTECODE=1
PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2034 # The scripts use it.
cache=${XDG_CACHE_HOME:-${HOME:-$PWD/build}/.cache}/rdmapmd

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Print the comment at the top of the running script.
usage() {
	sed -n '4,/^$/s/^# \?//p' "$script"
}

bad_usage() {
	usage >&2
	exit 2
}

# common_options ARGUMENT...: answer --help and --version.
common_options() {
	case ${1:-} in
	-h | --help) usage ;;
	--version) sed -n "s/^ *version: '\(.*\)',\$/${0##*/} (rdmapmd) \1/p" meson.build ;;
	*) return 0 ;;
	esac
	exit 0
}

as_root() {
	if ((EUID)); then
		command -v sudo >/dev/null || die "this needs root, and there is no sudo: $*"
		sudo "$@"
	else
		"$@"
	fi
}

has_own_dpdk() {
	local prefix
	prefix=$(pkg-config --variable=prefix libdpdk 2>/dev/null) && [[ $prefix != /usr ]]
}

# take_dpdk_source ARGUMENT...: set `operands` to the arguments but for -Ddpdk_source=DIR and its
# other spellings. DIR goes to $RDMAPMD_DPDK_SOURCE, which `configure` and dpdk-sdk obey.
take_dpdk_source() {
	local source=${RDMAPMD_DPDK_SOURCE:-}
	operands=()
	while (($#)); do
		case $1 in
		-Ddpdk_source=* | dpdk_source=* | --dpdk[-_]source=*) source=${1#*=} ;;
		--dpdk[-_]source)
			(($# > 1)) || bad_usage
			source=$2
			shift
			;;
		*) operands+=("$1") ;;
		esac
		shift
	done
	[[ -n $source ]] || return 0
	RDMAPMD_DPDK_SOURCE=$(cd "$caller_dir" && cd "${source/#\~\//$HOME/}" 2>/dev/null && pwd) ||
		die "dpdk_source: there is no directory $source"
	export RDMAPMD_DPDK_SOURCE
}

# quietly COMMAND...: show the command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || {
		echo "$output" >&2
		return 1
	}
}

# configure DIR [MESON_OPTION...]
configure() {
	local dir=$1 dpdk
	shift
	# Meson would keep to the DPDK that it found first.
	dpdk=$(pkg-config --variable=prefix libdpdk 2>/dev/null) || true
	if [[ -f $dir/dpdk-prefix && $(<"$dir/dpdk-prefix") != "$dpdk" ]]; then
		die "$dir is for the DPDK in $(<"$dir/dpdk-prefix"), but pkg-config now finds" \
			"${dpdk:+the one in }${dpdk:-none}. Remove that directory, or set PKG_CONFIG_PATH."
	fi
	[[ -z ${RDMAPMD_DPDK_SOURCE:-} ]] || set -- "$@" "-Ddpdk_source=$RDMAPMD_DPDK_SOURCE"
	if [[ ! -f $dir/build.ninja ]]; then
		quietly meson setup "$dir" "$@" && echo "$dpdk" >"$dir/dpdk-prefix"
	elif (($#)); then
		quietly meson configure "$dir" "$@"
	fi
}
