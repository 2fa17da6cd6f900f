name: etcd-go
description: An etcd cluster on this machine, with a user who may write under /app/
runtime: go
