name: etcd-aws
description: An etcd cluster on EC2, in private subnets and behind a load balancer
runtime: nodejs
main: index.ts
