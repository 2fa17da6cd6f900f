# Sourced first inside the namespaces of a node, whose folder is $BED. A kubelet left to itself rewrites the machine's cgroups and sysctls.

# tini is process 1 only in a pid namespace of our own.
[ "$PPID" = 1 ] && [ "$(cat /proc/1/comm)" = tini ] && [ -z "$(ip route show default)" ] ||
    die "start this through tools/kubernetes/run, which gives it namespaces of its own"

mount --make-rprivate /
awk '$3 ~ /^cgroup2?$/ { print $2 }' /proc/mounts | while read -r cgroup; do mount -o remount,bind,ro "$cgroup"; done
mount -t tmpfs tmpfs /run
mkdir -p "$BED"/{log,lib,sysctl}
mount --bind "$BED/log" /var/log
mount --bind "$BED/lib" /var/lib
mount --make-rshared /var/lib

# The kubelet finds the values that it wants, in plain files.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    path=${setting%=*}
    echo "${setting#*=}" >"$BED/sysctl/${path//\//.}"
    mount --bind "$BED/sysctl/${path//\//.}" "/proc/sys/$path"
done

hostname "$NODE_NAME"
ip link set lo up
unset {http,https,all,grpc}_proxy {HTTP,HTTPS,ALL}_PROXY
