#!/usr/bin/env bash
# Usage: usual-way.sh NODES_FOLDER ETCD [WANTED_NODE...]
# The way of etcd's guide to reconfiguration, written with care: it tries calls again, waits for health after each
# member, starts members that are down, and can be run again. A node is a folder with its certificates and `base.yaml`.
set -euo pipefail
shopt -s nullglob
nodes=("$1"/*/*) etcd=$2 wanted=("${@:3}")

port() { echo "${1##*-}"; }
client_url() { echo "https://127.0.0.1:$(port "$1")"; }
peer_url() { echo "https://127.0.0.1:$(($(port "$1") + 1))"; }
is_configured() { [ -f "$1/etcd.json" ]; }
is_running() { kill -0 "$(cat "$1/pid" 2>/dev/null)" 2>/dev/null; }

# The campaign has its turn, and answers with an error if the action is to fail.
hold() {
    [ -n "${TAP_PORT:-}" ] || return 0
    exec 3<>"/dev/tcp/127.0.0.1/$TAP_PORT"
    printf 'GET /?when=%s&action=%s&node=%s&pid=%s HTTP/1.0\r\n\r\n' "$1" "$2" "${3##*/}" $$ >&3
    [ -z "$(sed '1,/^\r$/d' <&3)" ]
}
act() { echo "$1 ${2##*/}" && hold before "$1" "$2" && "${1//-/_}" "$2" && hold after "$1" "$2"; }

retry() {
    local deadline=$((SECONDS + PATIENCE))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || return 1
        sleep 1
    done
}

ctl() {
    local node endpoints=()
    for node in "${nodes[@]}"; do if is_configured "$node"; then endpoints+=("$(client_url "$node")"); fi; done
    (IFS=, && etcdctl --endpoints="${endpoints[*]}" "$@")
}
# Serializable, since a voter that was added and has not started can cost the quorum.
list() { members=$(ctl member list --consistency=s); }
id_of() { awk -F ', ' -v url="$(peer_url "$1")" '$4 == url { print $1 }' <<<"$members"; }
is_healthy() { etcdctl --endpoints="$(client_url "$1")" endpoint health; }

# configure NODE STATE INITIAL_CLUSTER
configure() {
    printf '%s\ninitial-cluster-state: %s\ninitial-cluster: %s\n' "$(cat "$1/base.yaml")" "$2" "$3" >"$1/draft" &&
        mv "$1/draft" "$1/etcd.json"
}

add_voter() { ctl member add "${1##*/}" --peer-urls="$(peer_url "$1")" >/dev/null; }
remove() { ctl member remove "$(id_of "$1")"; }
erase() { rm -rf "$1"; }
start() {
    ln -sf "$etcd" "$1/etcd" || return
    env -i "$(command -v setsid)" setpriv --regid "$(port "$1")" --clear-groups "$1/etcd" --config-file "$1/etcd.json" \
        </dev/null >>"$1/etcd.log" 2>&1 3>&- &
    echo $! >"$1/pid"
}
has_ended() { ! is_running "$1"; }
stop() {
    if is_running "$1"; then kill "$(cat "$1/pid")"; fi
    retry has_ended "$1"
}

ensure_member() { list && { [ -n "$(id_of "$1")" ] || act add-voter "$1"; }; }
ensure_removed() { list && { [ -z "$(id_of "$1")" ] || act remove "$1"; }; }
ensure_serving() { { is_running "$1" || act start "$1"; } && is_healthy "$1"; }

is_founded=false
for node in "${nodes[@]}"; do
    is_configured "$node" || continue
    is_founded=true
    [ ${#wanted[@]} = 0 ] || is_running "$node" || act start "$node"
done

for node in "${wanted[@]}"; do
    if ! $is_founded; then
        configure "$node" new "${node##*/}=$(peer_url "$node")"
        is_founded=true
    elif ! is_configured "$node"; then
        retry ensure_member "$node"
        others=$(awk -F ', ' -v url="$(peer_url "$node")" '$4 != url { printf ",%s=%s", $1, $4 }' <<<"$members")
        configure "$node" existing "${node##*/}=$(peer_url "$node")$others"
    elif [ "$(readlink "$node/etcd")" != "$etcd" ]; then
        act stop "$node"
    fi
    retry ensure_serving "$node"
done

for node in "${nodes[@]}"; do
    [[ " ${wanted[*]} " != *" $node "* ]] || continue
    [ ${#wanted[@]} = 0 ] || retry ensure_removed "$node"
    act stop "$node"
    act erase "$node"
done
