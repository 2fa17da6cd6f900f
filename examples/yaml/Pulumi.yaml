name: etcd-yaml
description: An etcd cluster on this machine, with a user who may write under /app/
runtime: yaml

config:
  size:
    type: integer
    default: 3

resources:
  main:
    type: etcd-cluster:Cluster
    properties:
      size: ${size}
      auth: true
      backup:
        directory: backups
  writer:
    type: etcd-cluster:Role
    properties:
      cluster: ${main}
      permissions:
        - prefix: /app/
          access: readwrite
  app:
    type: etcd-cluster:User
    properties:
      cluster: ${main}
      roles:
        - ${writer.name}
  login:
    type: etcd-cluster:ClientCertificate
    properties:
      cluster: ${main}
      commonName: ${app.name}
  client:
    type: etcd-cluster:ClientConfig
    properties:
      cluster: ${main}
      directory: /etc/app
      certificate:
        cert: ${login.cert}
        key: ${login.key}

outputs:
  members: ${main.members}
  clientUrls: ${main.clientUrls}
  files: ${client.files}
  environment: ${client.etcdctlEnvironment}
  alerts:
    fn::invoke:
      function: etcd-cluster:alertRules
      return: json
