// All hooks of one run share a process, and Pulumi passes nothing between resources that are being deleted.
import type { Credentials, NodeSpec } from "../drivers/driver";
import type { Identity } from "../reconciler/cluster";

class RunMemory {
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
    readonly claims = new Map<string, string>();
    /** Membership's `diff` is being shown the program's inputs. A refresh shows it the stored ones. */
    programHasRun = false;
    /** The Membership that finished in this run. */
    owner: string | undefined;

    private finishEnding: () => void = () => undefined;
    /** Settles when Membership's delete has returned, if it is called at all. */
    readonly ended = new Promise<void>((resolve) => (this.finishEnding = resolve));
    isEnding = false;

    learnCredentials(stored: Credentials | undefined, present: Credentials | undefined): void {
        this.credentials = { ...stored, ...this.credentials, ...present };
    }

    async whileEnding(end: () => Promise<void>): Promise<void> {
        this.isEnding = true;
        await end().finally(this.finishEnding);
    }
}

const byToken = new Map<string, RunMemory>();

export function memoryOf({ token }: Identity): RunMemory {
    const memory = byToken.get(token) ?? new RunMemory();
    byToken.set(token, memory);
    return memory;
}
