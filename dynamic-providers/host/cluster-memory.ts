import type { Credentials, NodeSpec } from "../../drivers/driver";
import type { Revocation } from "../../planner/types";
import type { Identity } from "../../reconciler/cluster";
import type { Copy } from "../../reconciler/stored/copies";
import type { Labels } from "../access/declared";

/** How a resource other than Membership reaches the cluster. It is a secret. */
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
    /** Nodes whose Member stays. Under `--replace`, the old Member's delete must leave those alone. */
    readonly kept = new Map<string, NodeSpec>();
    /** Nodes that Membership has seen out of the cluster, or whose cluster it has ended. */
    readonly released = new Set<string>();
    /** The program's, over those that were stored. A delete is shown only its own, which may have expired. */
    credentials: Credentials = {};
    /** With the CAs that the members were brought to in this run. */
    identity: Identity | undefined;
    /** The users and roles that the program declares, each with the URN of its resource. */
    readonly declaredTitles = new Map<string, string>();
    /** The labels of the credentials that the program declares. Unset in a run that leaves out Revocations. */
    labels: Labels | undefined;
    /** Membership's `diff` is being shown the program's inputs. A refresh shows it the stored ones. */
    programHasRun = false;
    /** The Membership that finished in this run. */
    owner: string | undefined;

    /** These three are Membership's, for the resources that come after it. Unset in a run that leaves it out. */
    route: ClusterRoute | undefined;
    isAuthOn: boolean | undefined;
    readonly revoked: Revocation[] = [];
    /** Read once in a run, and again after Membership has changed the cluster. */
    copies: Promise<Copy[] | undefined> | undefined;

    /** What has become of the Revocations resource in this run. With `made`, a destroy may have taken the last one. */
    revocations: "kept" | "replaced" | "made" | undefined;
    /** Settles when no delete is at work on the members. */
    revoking: Promise<unknown> = Promise.resolve();
    /** The ids of what this run has seen the members take. */
    readonly spread = new Set<string>();
    /** By the URN of its ProxySet, what brings each Proxy up to date. */
    readonly proxyRolls = new Map<string, () => Promise<void>>();

    private finishEnding: () => void = () => undefined;
    /** Settles when Membership's delete has returned, if it is called at all. */
    readonly ended = new Promise<void>((resolve) => (this.finishEnding = resolve));
    isEnding = false;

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
