name: etcd-control-plane
description: An etcd cluster and its proxies on this machine, for a kube-apiserver
runtime: nodejs
main: index.ts
