"""Patroni's own etcd layer, with no PostgreSQL. It takes the leader lock and renews it, and prints what each turn found."""
import sys
import time

import yaml
from patroni.dcs import get_dcs

path, name = sys.argv[1:]
with open(path) as file:
    # The timers are Patroni's defaults, but for `loop_wait`.
    dcs = get_dcs({**yaml.safe_load(file), "name": name, "ttl": 30, "retry_timeout": 10, "loop_wait": 1})

while True:
    try:
        cluster = dcs.get_cluster()
        if cluster.leader is None:
            result = "acquired" if dcs.attempt_to_acquire_leader() else "waiting"
        elif cluster.leader.name == name:
            result = "renewed" if dcs.update_leader(cluster, None) else "lost"
        else:
            result = "waiting"
    except Exception as error:
        result = f"failed: {error!r}"
    print(result, flush=True)
    time.sleep(0.3)
