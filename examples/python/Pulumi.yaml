name: etcd-python
description: An etcd cluster on this machine, with a user who may write under /app/
runtime:
  name: python
  options:
    virtualenv: venv
