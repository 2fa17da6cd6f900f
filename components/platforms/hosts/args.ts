import type * as pulumi from "@pulumi/pulumi";
import type { BastionArgs, SshKeyArgs, UnitArgs } from "../machines/args";

/** How to log in. Passed to `hosts()` it applies to every host, and passed to one host it applies to that one. A host's own `agent` wins over a shared `privateKey`, and its own `bastion` or `proxyCommand` over a shared one of either kind. */
export interface LoginArgs extends SshKeyArgs {
    /** Of sshd. Default: 22. */
    port?: pulumi.Input<number | undefined>;
    /** Default: `"root"`. */
    user?: pulumi.Input<string | undefined>;
    /** Run commands under `sudo`, which must ask for no password. Default: unless the user is root. */
    sudo?: pulumi.Input<boolean | undefined>;
    /** A host to jump through. Without a key of its own, it gets the host's. Default: none. */
    bastion?: pulumi.Input<BastionArgs | undefined>;
    /** As OpenSSH's ProxyCommand, with `%h`, `%p` and `%r`. A list is run with no shell. Default: none. */
    proxyCommand?: pulumi.Input<string | pulumi.Input<string>[] | undefined>;
}

/**
 * Where a member listens: an IP address of its host, `"0.0.0.0"` for every address, or `"peerAddress"` for that of each
 * host. A change restarts the member. A Proxy does not follow it.
 */
export interface ListenArgs {
    /** For the client port and the HTTP port. They listen on 127.0.0.1 too. Default: every address. */
    client?: pulumi.Input<string | undefined>;
    /** Default: `peerAddress` if the host has that IP address, and otherwise every address. */
    peer?: pulumi.Input<string | undefined>;
    /** The metrics port has no TLS and no login. It listens on 127.0.0.1 too. Default: only there. */
    metrics?: pulumi.Input<string | undefined>;
}

export interface HostArgs extends LoginArgs {
    /** What the host is known by. It decides which resources exist, so it is a plain value. */
    name: string;
    /** Where SSH reaches it. */
    address: pulumi.Input<string>;
    /** Where members and clients reach it. A new value means a new node. Default: `address`. */
    peerAddress?: pulumi.Input<string | undefined>;
    /** Its public key or fingerprint. Default: the one that it shows first, which is then pinned. */
    hostKey?: pulumi.Input<string | undefined>;
    /**
     * What fails together with the host, such as its rack or its site. Set it on every host, or on none. A `size` below
     * the number of hosts takes them from each zone in turn, so it is a plain value. Default: none.
     */
    zone?: string;
    /** Each address in it wins over the shared one. */
    listen?: pulumi.Input<ListenArgs | undefined>;
}

export interface HostsArgs extends LoginArgs {
    /** Linux machines with systemd, in any order. The cluster's `size` defaults to their number. */
    hosts: HostArgs[];
    /**
     * Clusters that share a host need different ones. A new peer port means new nodes, and any other change restarts
     * the members. With `http`, they serve HTTP on that port, and only gRPC on the client port.
     * Default: 2379, 2380 and 2381, no `http`, and for a Proxy 23790 and 23791.
     */
    ports?: pulumi.Input<
        Partial<Record<"client" | "peer" | "metrics" | "http" | "proxy" | "proxyMetrics", pulumi.Input<number>>>
    >;
    /** An absolute path, in which each node gets a folder. A change rebuilds the members, one at a time. Default: `"/var/lib"`. */
    dataDir?: pulumi.Input<string | undefined>;
    /** The same for the write-ahead log, on a disk of its own. Default: the log is with the data. */
    walDir?: pulumi.Input<string | undefined>;
    /** Where the members listen. A change restarts them. */
    listen?: pulumi.Input<ListenArgs | undefined>;
    /** Options of each member's systemd unit. A change restarts the members. */
    unit?: pulumi.Input<UnitArgs | undefined>;
    /** Where the machine that runs Pulumi gets etcd's releases, as for `local()`. */
    mirror?: pulumi.Input<string | undefined>;
}
