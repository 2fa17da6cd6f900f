import { ADOPTED } from "../../drivers/adopted";
import type { NodeSpec } from "../../drivers/driver";
import type { Goal, RestoreRequest } from "../../reconciler/run/job";
import type { SecretArguments } from "../../spec/arguments";
import { lastSnapshotStore } from "../../reconciler/act/last-snapshots";
import { nodesOf, type MembershipInputs, type MembershipState } from "./membership-state";
import { noteOf } from "../../reconciler/act/restore-request";
import type { Run } from "../host/run";

type Inputs = Pick<MembershipInputs, "version" | "settings" | "options" | "data" | "declared">;

/** What Membership's inputs and its state ask of a run. A preview has nodes that are no more than an id. */
export function goalOf<Node extends Pick<NodeSpec, "id">>(
    run: Run,
    owner: string,
    olds: MembershipState | undefined,
    { version, settings, options, data, declared }: Inputs,
    nodes: Node[],
    restore: RestoreRequest | undefined,
): Omit<Goal, "nodes"> & { nodes: Node[] } {
    const { slug, stack, backup, recover, adopt } = data;
    return {
        ...options,
        intent: "converge",
        nodes,
        version,
        settings,
        owner,
        backup,
        firstBackup: !olds?.clusterId || placeOf(data) !== placeOf(olds.data),
        skipBackup: run.skipBackup,
        origin: { slug, stack },
        notes: { upgrade: olds?.version, destroy: data.restore && noteOf(data.restore) },
        restore,
        access: declared,
        wasAuthOn: olds?.isAuthOn,
        revoked: olds?.revoked,
        presumedRevoked: olds?.presumedRevoked,
        recover,
        spent: olds?.spent,
        hasAdopted: (olds?.hasAdopted ?? adopt !== undefined) && !run.forceDeleted.includes(ADOPTED),
        retireAdopted: adopt?.retire,
    };
}

export function goalToDestroy(run: Run, owner: string, state: MembershipState): Goal {
    // On any other platform, the machine that runs Pulumi may be a CI runner whose disk is about to go.
    const lastResort = nodesOf(state).every(({ driver }) => driver === "local") ? lastSnapshotStore() : "refuse";
    return {
        ...goalOf(run, owner, state, state, [], undefined),
        intent: "destroy",
        lastResort: state.data.isBackupDeclined ? undefined : lastResort,
    };
}

function placeOf({ backup }: SecretArguments): string {
    return JSON.stringify([backup?.directory, backup?.s3?.endpoint, backup?.s3?.bucket, backup?.s3?.prefix]);
}
