# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# Sourced by the scripts beside it. Changes to the top of the checkout.

set -euo pipefail
script=$(realpath "$0")
caller_dir=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# Without this, Ctrl-C would count as a failure of whichever command caught it.
trap 'exit 130' INT
trap 'exit 143' TERM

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

# Pass lines through, and show the latest on stderr every five seconds.
show_progress() {
	local part line='' latest=working start=$SECONDS shown=$SECONDS status=0
	while ((status != 1)); do
		status=0
		# After a timeout, the status is above 128 and `part` has what came of the line.
		IFS= read -r -t 1 part || status=$?
		line+=$part
		if ((status <= 1)); then
			printf '%s\n' "$line"
			latest=${line:-$latest} line=''
		fi
		if ((SECONDS - shown >= 5)); then
			shown=$SECONDS
			printf '  %3d s  %.70s\n' $((shown - start)) "${latest//$'\r'/}" >&2
		fi
	done
}

# quietly COMMAND...: show that the command is at work, and its whole output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1 | show_progress) || {
		# Without ninja's line for each step.
		(($? == 130)) || sed -E '/^\[[0-9]+\/[0-9]+\] /d' <<<"$output" >&2
		return 1
	}
}

# private_apt DIR: set `apt_options`, with which apt reads the system's sources but keeps its lists
# and downloads in DIR. That needs no root, and changes nothing of the system's.
private_apt() {
	mkdir -p "$1"/{lists,archives}/partial
	# shellcheck disable=SC2034 # The scripts use it.
	apt_options=(-o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1"
		-o "APT::Sandbox::User=$(id -un)")
}

# The NIC model makes network interfaces in a namespace of its own.
can_make_namespaces() {
	local as_user=()
	((EUID == 0)) || as_user=(--map-root-user)
	unshare "${as_user[@]}" --net --mount true 2>/dev/null
}

need_namespaces() {
	local setting=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
	[[ -c /dev/net/tun ]] || die "the NIC model needs /dev/net/tun. Run: sudo modprobe tun." \
		"In a container, add --device /dev/net/tun."
	! can_make_namespaces || return 0
	((EUID)) || die "the NIC model cannot make a network namespace. In a container, add" \
		"--cap-add SYS_ADMIN --cap-add NET_ADMIN."
	[[ $(cat "$setting" 2>/dev/null) != 1 ]] ||
		die "the NIC model needs a user namespace, which AppArmor restricts here." \
			"Run this as root, or allow them until the next boot:" \
			"sudo sysctl kernel.${setting##*/}=0"
	die "the NIC model needs a user namespace, and this system allows none. Run this as root," \
		"or see sysctl user.max_user_namespaces and kernel.unprivileged_userns_clone."
}

dpdk_prefix() {
	pkg-config --variable=prefix libdpdk 2>/dev/null
}

has_own_dpdk() {
	local prefix
	prefix=$(dpdk_prefix) && [[ $prefix != /usr ]]
}

# absolute DIR: DIR as the caller meant it. The shell leaves the ~ in --option=~/dir alone.
absolute() {
	(cd "$caller_dir" && cd "${1/#\~\//$HOME/}" 2>/dev/null && pwd) ||
		die "there is no directory $1"
}

# use_dpdk DIR: make pkg-config find the DPDK whose source, build or installation is in DIR.
use_dpdk() {
	local pc build plugins
	for pc in "$1"/{,build/,*/}meson-uninstalled/libdpdk-uninstalled.pc \
		"$1"/{,lib*/,lib/*/}pkgconfig/libdpdk.pc; do
		[[ ! -f $pc ]] || break
	done
	[[ -f $pc ]] || die "$1 holds no DPDK that is built or installed. To build it there, run:" \
		"meson setup build && ninja -C build"
	if [[ $pc == *-uninstalled.pc ]]; then
		build=${pc%/*/*}
		[[ -e $build/lib/librte_ethdev.so ]] ||
			die "DPDK is not built yet. Run: ninja -C $build"
		RDMAPMD_DPDK_SOURCE=$(sed -n 's/^srcdir=//; T; s/\\ / /gp; t; p' "$pc")
		export RDMAPMD_DPDK_SOURCE
		# If it is installed, EAL loads the installed drivers. So use those libraries too.
		plugins=$(sed -n 's/^#define RTE_EAL_PMD_PATH "\(.*\)"/\1/p' \
			"$build/rte_build_config.h")
		[[ ! -d $plugins ]] || pc=${plugins%/dpdk/*}/pkgconfig/libdpdk.pc
	fi
	export PKG_CONFIG_PATH=${pc%/*}${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
}

# take_dpdk_options ARGUMENT...: obey --dpdk DIR and -Ddpdk_source=DIR, and set `operands` to the
# other arguments. What they say goes to the environment, for `configure` and the other scripts.
take_dpdk_options() {
	local dpdk='' source=${RDMAPMD_DPDK_SOURCE:-}
	operands=()
	while (($#)); do
		case $1 in
		--dpdk | --dpdk[-_]source)
			(($# > 1)) || bad_usage
			set -- "$1=$2" "${@:3}"
			continue
			;;
		--dpdk=*) dpdk=${1#*=} ;;
		-Ddpdk_source=* | dpdk_source=* | --dpdk[-_]source=*) source=${1#*=} ;;
		*) operands+=("$1") ;;
		esac
		shift
	done
	if [[ -n $dpdk ]]; then
		dpdk=$(absolute "$dpdk")
		use_dpdk "$dpdk"
	fi
	if [[ -n $source ]]; then
		RDMAPMD_DPDK_SOURCE=$(absolute "$source")
		export RDMAPMD_DPDK_SOURCE
	fi
}

# configure DIR [MESON_OPTION...]
configure() {
	local dir=$1 dpdk
	shift
	dpdk="$(pkg-config --modversion libdpdk) in $(dpdk_prefix)"
	[[ -z ${RDMAPMD_DPDK_SOURCE:-} ]] || set -- "$@" "-Ddpdk_source=$RDMAPMD_DPDK_SOURCE"
	if [[ -f $dir/dpdk-used && $(<"$dir/dpdk-used") != "$dpdk" ]]; then
		# Meson would keep to the DPDK that it found first.
		echo "$dir was for DPDK $(<"$dir/dpdk-used"). It starts afresh, for $dpdk." >&2
		set -- --wipe -Ddpdk_source= "$@"
	elif [[ -f $dir/build.ninja ]]; then
		# A package that is new since then may bring more tests.
		(($#)) || [[ /var/lib/dpkg/status -nt $dir/build.ninja ]] || return 0
		quietly meson setup --reconfigure "$dir" "$@"
		return
	fi
	devtools/dpdk-sdk >/dev/null && quietly meson setup "$dir" "$@" &&
		echo "$dpdk" >"$dir/dpdk-used"
}
