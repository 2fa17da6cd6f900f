name: etcd-local
description: An etcd cluster with TLS, as processes on this machine
runtime: nodejs
main: examples/local/index.ts
stackConfigDir: .state
