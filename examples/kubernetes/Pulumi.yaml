name: etcd-kubernetes
description: An etcd cluster on Kubernetes, and a Job that uses it
runtime: nodejs
main: index.ts
