name: etcd-hosts
description: An etcd cluster on machines that SSH reaches
runtime: nodejs
main: index.ts
