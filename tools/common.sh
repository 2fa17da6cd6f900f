# Sourced by every script here: the pinned versions, where things are kept, and small helpers.
set -euo pipefail

PULUMI_VERSION=3.277.0
ETCD_VERSIONS="3.5.36 3.6.17 3.7.4"
# From before the fixes to promotion, for the tests of upgrades and of auth.
ETCD_OLD=3.5.16
ETCD_DEFAULT=3.6.17
SEAWEEDFS_VERSION=4.18
VAULT_VERSION=2.0.1
AGE_VERSION=1.3.1
PATRONI_VERSION=4.1.6
NEWEST_NODE_VERSION=26.10.0
# As in drivers/keeper/program.ts.
KEEPER_NODE_VERSION=24.16.0
# From before curl could sign an upload to S3. RHEL 9 has the first, and Ubuntu 22.04 the second.
OLD_CURL_VERSIONS="7.76.1 7.81.0 7.86.0"
KUBERNETES_VERSION=1.34.3
KUBERNETES_PROVIDER_VERSION=4.34.0
TERRAFORM_VERSION=1.15.5
TERRAFORM_AWS_VERSION=6.46.0
AWS_CLI_VERSION=2.36.47
SSM_PLUGIN_VERSION=1.2.398.0
MOTO_VERSION=5.2.7
PYTHON_HOST_VERSION=3.125.0
PYTHON_SDK_VERSION=3.272.0
MYPY_VERSION=1.18.2

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
TOOLS=${PULUMI_ETCD_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/pulumi-etcd-cluster/tools}
STATE=$ROOT/.state

OS=$(uname -s | tr '[:upper:]' '[:lower:]')
case $(uname -m) in
x86_64) ARCH=amd64 ;;
aarch64) ARCH=arm64 ;;
*) ARCH=$(uname -m) ;;
esac

say() { printf '==> %s\n' "$*" >&2; }
die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}
sha256() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

# Prints a word quoted for any POSIX shell.
quote() {
    case $1 in
    "" | *[!A-Za-z0-9_./:,=@+-]*) printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")" ;;
    *) printf %s "$1" ;;
    esac
}

# need_debian_packages PROGRAM[:PACKAGE]...: installs what is missing in CI, and elsewhere only names it.
need_debian_packages() {
    local needed missing=()
    for needed in "$@"; do command -v "${needed%:*}" >/dev/null || missing+=("${needed#*:}"); done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ -n "${CI:-}" ] || die "the test bed needs these Debian packages: apt-get install ${missing[*]}"
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Whether anything that the package may be compiled from is newer than this file.
changed_since() {
    [ -n "$(cd "$ROOT" && find ./* \( -path ./node_modules -o -path ./dist -o -path ./test -o -path ./docs \) -prune \
        -o -newer "$1" -print)" ]
}

# Installs the npm packages if the lockfile has changed, and compiles the package.
prepare_checkout() {
    local stamp=$ROOT/node_modules/.lockfile-sha256 wanted
    wanted=$(sha256 <"$ROOT/package-lock.json")
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        say "Installing npm packages"
        (cd "$ROOT" && npm ci --ignore-scripts --include=dev >&2)
        # tsc leaves the output of files that have moved.
        rm -rf "$ROOT/dist"
        echo "$wanted" >"$stamp"
    fi
    # With nothing to do, tsc still takes seconds. The suffix keeps the stamp out of the package.
    local built=$ROOT/dist/stamp.tsbuildinfo begun=$ROOT/dist/begun-$$.tsbuildinfo
    [ ! -e "$built" ] || [ "$stamp" -nt "$built" ] || changed_since "$built" || return 0
    mkdir -p "$ROOT/dist" && touch "$begun"
    (cd "$ROOT" && npm run -s build >&2)
    mv "$begun" "$built"
}

use_tools() {
    export PATH=$TOOLS/pulumi-$PULUMI_VERSION:$TOOLS/etcd-$ETCD_DEFAULT:$TOOLS/seaweedfs-$SEAWEEDFS_VERSION:$PATH
    export PATH=$TOOLS/promtool:$TOOLS/age-$AGE_VERSION:$TOOLS/kube-apiserver-$KUBERNETES_VERSION:$PATH
    export NEWEST_NODE=$TOOLS/node-$NEWEST_NODE_VERSION/bin
    export OLD_CURL_VERSIONS
    export PULUMI_ETCD_TOOLS=$TOOLS
    export PULUMI_ETCD_MIRROR=${PULUMI_ETCD_MIRROR:-$TOOLS/mirror}
    export PULUMI_SKIP_UPDATE_CHECK=true
}

# The example's stack lives in a git-ignored folder, under a random passphrase.
use_example_state() {
    (umask 077 && mkdir -p "$STATE")
    [ -s "$STATE/passphrase" ] || (umask 077 && od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$STATE/passphrase")
    export PULUMI_BACKEND_URL=file://$STATE
    export PULUMI_CONFIG_PASSPHRASE_FILE=$STATE/passphrase
    unset PULUMI_CONFIG_PASSPHRASE
}
