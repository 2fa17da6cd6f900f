# What the bed's first node and its workers share. Sourced after isolate.sh.

HOME_OF_BED=$TOOLS/kubernetes-$KUBERNETES_VERSION
DNS_IP=10.10.0.1

# daemon NAME ARGUMENT...
daemon() {
    "$HOME_OF_BED/bin/$1" "${@:2}" >"/var/log/$1.log" 2>&1 &
    echo $! >"$BED/$1.pid"
}

await() {
    local deadline=$((SECONDS + 90))
    until "$@" >/dev/null 2>&1; do
        if [ $SECONDS -gt $deadline ]; then
            tail -n 5 /var/log/*.log >&2
            die "waited in vain for: $*"
        fi
        sleep 0.2
    done
}

# start_runtime IMAGE...
start_runtime() {
    mkdir -p "$BED/cni"
    cat >"$BED/cni/pods.conflist" <<JSON
{ "cniVersion": "0.4.0", "name": "pods", "plugins": [{ "type": "bridge", "bridge": "pods0", "isDefaultGateway": true,
  "hairpinMode": true, "ipam": { "type": "host-local", "subnet": "$POD_RANGE" } }] }
JSON
    printf '#!/bin/sh\nexec runc --rootless=true "$@"\n' >"$BED/runc"
    chmod +x "$BED/runc"
    cat >"$BED/containerd.toml" <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
sandbox_image = "localhost/pause:1"
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$BED/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "$BED/runc" }
TOML
    containerd --config "$BED/containerd.toml" >/var/log/containerd.log 2>&1 &
    await ctr version
    for image in "$@"; do ctr -n k8s.io images import "$image" >/dev/null; done
}

# start_kubelet FLAG...
start_kubelet() {
    cat >"$BED/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/flexvolume
cgroupsPerQOS: false
enforceNodeAllocatable: []
protectKernelDefaults: true
oomScoreAdj: 0
failSwapOn: false
resolvConf: ""
clusterDNS: [$DNS_IP]
clusterDomain: cluster.local
evictionHard: { memory.available: 0%, nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0% }
imageGCHighThresholdPercent: 100
YAML
    daemon kubelet --config "$BED/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$NODE_IP" "$@"
}
