// On loopback, a packet's group is all that tells nftables who has sent it.
exports.PROVIDER_GROUP = 4242;

/** From the path of a node's configuration. Its folder ends with its client port. */
exports.groupOf = (configFile) => Number(/-(\d+)\/etcd\.json$/.exec(configFile)[1]);
