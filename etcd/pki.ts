/** A certificate and its private key, as PEM. */
export interface KeyPair {
    cert: string;
    key: string;
}

export interface Pki {
    clientCa: KeyPair;
    /** Any certificate from this CA is a peer, so it must never sign a client's. */
    peerCa: KeyPair;
    /** The package's own client certificate. */
    admin: KeyPair;
    /** The one that users get as an output. */
    client: KeyPair;
}

/** In every serving certificate, so that a member can be verified at whatever address a tunnel gives it. */
export const SERVER_NAME = "member.pulumi-etcd-cluster.internal";
