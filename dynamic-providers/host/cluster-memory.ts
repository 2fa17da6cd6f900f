import type { Credentials } from "../../drivers/driver";
import type { Ca } from "../../etcd/pki/pki";
import type { Copy } from "../../reconciler/stored/copies";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import type { Revocation } from "../../spec/status";
import type { Labels } from "../access/declared";
import { Erasures } from "./erasures";

/** How a resource other than Membership reaches the cluster. It holds keys, so it is passed as a secret. */
export interface ClusterRoute {
    identity: Identity;
    credentials: Credentials;
    nodes: NodeSpec[];
    timeouts: Record<string, string>;
}

/** What the hooks of one cluster have learnt in this run. */
export class ClusterMemory {
    /** The nodes that Members had before this run. A Membership that is created anew has no other way to know them. */
    readonly earlierNodes = new Map<string, NodeSpec>();
    /** By id, the nodes whose Member stays in the program. Under `--replace`, the old Member's delete must not erase them. */
    readonly keptNodes = new Map<string, NodeSpec>();
    /** The ids of the nodes that may be erased: Membership has seen them leave the cluster, or has ended the cluster. */
    readonly erasable = new Set<string>();
    readonly erasures = new Erasures();
    /** The program's logins, merged over the stored ones. A delete gets only stored logins, which may have expired. */
    credentials: Credentials = {};
    /** The identity that Membership has applied in this run. A stored one may have CAs that the members no longer trust. */
    identity: Identity | undefined;
    /** The users and roles that the program declares, each with the URN of its resource. */
    readonly declaredTitles = new Map<string, string>();
    /** The labels of the credentials that the program declares. Unset in a run that leaves out Revocations. */
    labels: Labels | undefined;
    /** True once Membership has been checked. Until then a `diff` comes from a refresh, which passes the stored inputs. */
    programHasRun = false;
    /** Set by a program that can report Membership's failure for it. */
    runId: string | undefined;
    /** The id of the Membership that finished in this run. Unlike its stamp in etcd, this can be read with no quorum. */
    owner: string | undefined;

    /** Membership's state as this run leaves it, for the kit. */
    membership: { id: string; state: object } | undefined;

    /** Membership sets these three for the resources that come after it. They are empty in a run that leaves it out. */
    route: ClusterRoute | undefined;
    isAuthOn: boolean | undefined;
    readonly revoked: Revocation[] = [];
    /** The copies in etcd. They are read once in a run, and again after Membership has changed the cluster. */
    copies: Promise<Copy[] | undefined> | undefined;

    /** By the digest of its certificate, each CA that a Certificate's `check` got from the program. */
    readonly clientCas = new Map<string, Ca>();
    /** The route that a credential's `check` got from the program, or that a refresh got from Membership's state. */
    lentRoute: ClusterRoute | undefined;
    private announceRoute: () => void = () => undefined;
    /** Settles once a route has been lent, if one ever is. */
    readonly routeIsLent = new Promise<void>((resolve) => (this.announceRoute = resolve));

    /** What has become of the Revocations resource in this run. `made` can follow a refused destroy, which drops it. */
    revocationsResource: "kept" | "replaced" | "made" | undefined;
    /** False in a refresh or a destroy, and in a run that leaves out Revocations. */
    hasCheckedRevocations = false;
    /** Deletes revoke one at a time. This settles when the last one in the queue is done. */
    revocationQueue: Promise<unknown> = Promise.resolve();
    /** The ids of the revocations that the members have taken in this run, and that need no further restart. */
    readonly appliedRevocations = new Set<string>();
    /** How many Proxies the program declares, if it can tell. With fewer `proxyRolls`, the run has left one out. */
    proxyCount: number | undefined;
    /** By the URN of its ProxySet, the ids of each Proxy's nodes and a function that brings them up to date. */
    readonly proxyRolls = new Map<string, { ids: string[]; roll: () => Promise<void> }>();

    private finishEnding: () => void = () => undefined;
    /** Settles when Membership's delete has returned, if it is called at all. */
    readonly ended = new Promise<void>((resolve) => (this.finishEnding = resolve));
    isEnding = false;

    lendRoute(route: ClusterRoute): void {
        this.lentRoute = route;
        this.announceRoute();
    }

    learnCredentials(stored: Credentials | undefined, present: Credentials | undefined): void {
        this.credentials = { ...stored, ...this.credentials, ...present };
    }

    learnRevocations(entries: Revocation[]): void {
        this.revoked.push(...entries.filter(({ id }) => !this.revoked.some((other) => other.id === id)));
    }

    async whileEnding(end: () => Promise<void>): Promise<void> {
        this.isEnding = true;
        await end().finally(this.finishEnding);
    }
}
