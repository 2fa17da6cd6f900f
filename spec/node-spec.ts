export type Json = string | number | boolean | null | Json[] | { [key: string]: Json | undefined };

/** The failure domains that a node is in. */
export type NodeLocation = Partial<Record<"host" | "zone", string>>;

/** A node, as its platform describes it. It is copied to etcd and to other nodes, so it must hold no secret. */
export interface NodeSpec {
    /** Different for every node that has other data or another address. A new id is a new node. */
    id: string;
    /** The name of its etcd member. */
    name: string;
    peerUrl: string;
    clientUrl: string;
    /** Where it serves HTTP, such as `/metrics`, if `clientUrl` serves only gRPC. */
    httpUrl?: string;
    /** More names and addresses for the certificate of its client port. */
    clientNames?: string[];
    /** Set by `Cluster`, from the `location` that the platform has declared beside this. */
    location?: NodeLocation;
    /** A built-in driver's name, or a module that exports `createDriver`, resolved from the program's folder. */
    driver: string;
    /** Nodes with the same value share their credentials. Default: the node's id. */
    credentials?: string;
    /** The platform destroys the node when it deletes it, so a destroy need not reach it. */
    disposable?: boolean;
    /** Set by `Proxy`, on a node that runs `etcd grpc-proxy` and holds no data. Its `peerUrl` is its `clientUrl`. */
    role?: "proxy";
    /** What that driver needs to find the node. */
    options: Json;
}
