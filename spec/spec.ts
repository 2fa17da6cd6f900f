import { digestOf } from "../base/json";
import type { Passwords } from "../etcd/client/login";
import type { Permission } from "../etcd/client/permission";
import type { Pki } from "../etcd/pki/pki";
import { DEFAULT_VERSION } from "../etcd/releases/versions";
import { DEFAULT_OPTIONS, type Arguments } from "./arguments";
import type { NodeSpec } from "./node-spec";
import type { AdoptRoute } from "./parts/adoption";
import type { Rotations } from "./parts/login";
import type { Revocation } from "./status";

/** What sets a cluster apart from all others, for all of its life. It is a secret. */
export interface Identity {
    /** etcd's `initial-cluster-token`. Every ticket names it. */
    token: string;
    /** Signs the node descriptions that we leave in etcd and on nodes. A keeper has only the public key, and cannot sign. */
    signingKey: string | { publicKey: string };
    /** Undefined without TLS. */
    pki?: Pki;
    /** Set in a stack that has reclaimed the cluster: its entry in the epoch. */
    claimant?: string;
    /** Set with `login: "password"`. `rotations` have led to them, and `retired` has an entry for each that was replaced. */
    passwords?: Passwords & { rotations: Rotations; retired: Revocation[] };
    /** How to get at the old members, while the program has `adopt`. */
    adopted?: { password?: string; through?: AdoptRoute };
    /** Set if an adopted cluster gave JWTs. Beside such a member, one that gave simple tokens would accept guessable ones. */
    tokenKey?: string;
    /** Set if an adopted cluster had auth on. Backing out of the adoption then never turns it off. */
    hadAuth?: boolean;
    /** Members allow only strong cipher suites. Unset for an adopted cluster, and for one from before that default. */
    hasStrictTls?: boolean;
}

/** Rights that are not known before the cluster serves are left out, and count as none. */
export interface DeclaredAccess {
    users: { name: string; roles: string[]; hasPassword: boolean }[];
    roles: { name: string; permissions: Permission[] }[];
    /** The front end may have more, which it brings about after the run. */
    isPartial?: true;
}

/** What is asked for, as plain data: the user's arguments, and what the front end has provisioned for them. */
export interface Spec extends Arguments {
    identity: Identity;
    /** The nodes that are to be the voters, in the order in which they join. */
    nodes: NodeSpec[];
    /** A restored database gets these users and roles before it takes clients. */
    declared?: DeclaredAccess;
    /** A run that finishes stamps this in etcd, and a destroy leaves a cluster with another stamp alone. */
    owner: string;
}

/** For an intent that reads none of the user's arguments. */
export const BLANK_ARGUMENTS: Arguments = {
    ...DEFAULT_OPTIONS,
    version: DEFAULT_VERSION,
    settings: {},
    timeouts: {},
    slug: "",
};

export const authoritiesOf = ({ pki }: Identity): string[] => pki?.authorities.map(({ name }) => name) ?? [];

/**
 * The revocations that mark these passwords as rotated out. They are random and long, so their digests give nothing
 * away.
 */
export const revocationsOfPasswords = ({ own, client }: Passwords): Revocation[] =>
    Object.entries({ root: own, client }).map(([name, password]) => ({
        kind: "password",
        name,
        id: digestOf({ password }),
    }));
