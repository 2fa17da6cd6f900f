// What one call of `reconcile` is to do, and how that is put to the planner.
import { digestOf } from "../../base/json";
import { ADOPTED } from "../../drivers/adopted/driver";
import { quotaOf, withDefaults } from "../../etcd/config/defaults";
import type { Desired, Intent } from "../../planner/desired";
import { storedIn, type Arguments, type OpenArguments } from "../../spec/arguments";
import type { Backup } from "../../spec/parts/backup";
import { revocationsOfPasswords, type Identity, type Spec } from "../../spec/spec";
import type { Revocation, Status } from "../../spec/status";
import type { RestoreRequest } from "../act/restore-request";
import type { Context } from "../context";

export interface Job {
    spec: Spec;
    status: Status;
    context: Context;
    desired: Desired;
    /** The spec's `restore`, unless it has run already. */
    restore?: RestoreRequest;
}

/** A spec as far as a preview knows it: a node may be no more than an id, and a CA no more than a name. */
export type Asked = Arguments & { nodes: { id: string; driver?: string }[]; owner: string; identity?: Identity };

export function desiredOf(
    asked: Asked,
    status: Status,
    {
        intent,
        skipBackup,
        forceDeleted,
        operation,
        keeping,
    }: Pick<Context, "skipBackup" | "forceDeleted" | "operation" | "keeping"> & { intent: Intent },
    restore?: RestoreRequest,
): Desired {
    const { version, settings, leaves, backup, adopt, recover, owner } = asked;
    if (intent === "converge" && asked.nodes.length === 0)
        throw new Error(
            "The platform has no node for the cluster. Give it at least one. To end a cluster, destroy it.",
        );
    // On any other platform, the machine that saves the snapshot may be a CI runner whose disk is about to go.
    const isLocal = [...asked.nodes, ...(status.nodes ?? [])].every(({ driver }) => driver === "local");
    const mayLoseKeys = intent !== "destroy" || skipBackup === true || asked.isBackupDeclined === true;
    return {
        ...(storedIn("options", asked) as Partial<OpenArguments>),
        intent,
        nodes: intent === "destroy" ? [] : asked.nodes.map(({ id }) => id),
        version,
        lastVersion: status.applied?.version,
        // Covers the user's settings alone, so that a new release of this package makes no member stale.
        settings: digestOf(settings),
        quota: quotaOf(withDefaults(settings, version)),
        authorities: asked.authorities,
        leaves: digestOf(leaves),
        backup: backup !== undefined && !skipBackup,
        firstBackup: backup && (!status.clusterId || placeOf(backup) !== placeOf(status.applied?.backup)),
        ifKeysAtEnd: mayLoseKeys ? undefined : isLocal ? "save" : "refuse",
        revoked: revokedIn(asked, status, intent),
        passwords: asked.identity?.passwords && revocationsOfPasswords(asked.identity.passwords),
        presumedRevoked: status.presumedRevoked,
        restore,
        recover,
        spent: status.spent,
        lineage: status.lineage ?? [],
        hasAdopted: (status.hasAdopted ?? adopt !== undefined) && !forceDeleted?.includes(ADOPTED),
        retireAdopted: adopt?.retire,
        owner,
        claimant: asked.identity?.claimant,
        epoch: status.epoch,
        formerNodes: status.formerNodes,
        operation: operation && { nodes: operation.nodes, until: operation.until },
        keeping,
        founded: (status.clusterId ?? adopt ?? asked.identity?.claimant) !== undefined,
    };
}

/** The status has what was deleted. The spec adds serial numbers, and the passwords that were rotated. */
function revokedIn({ revoke = [], identity }: Asked, { revoked }: Status, intent: Intent): Revocation[] | undefined {
    const serialNumbers = revoke.map((id): Revocation => ({ kind: "certificate", name: id, id }));
    const asked = intent === "converge" ? [...serialNumbers, ...(identity?.passwords?.retired ?? [])] : [];
    // A run that only revokes adds to the status's own list as it goes.
    return asked.length === 0 ? revoked : [...asked, ...(revoked ?? [])];
}

/** With new keys, a snapshot proves that they work, and gives their owner one to read. */
function placeOf(backup: Backup | undefined): string {
    const { directory, s3, encryptTo } = backup ?? {};
    return JSON.stringify([directory, s3?.endpoint, s3?.bucket, s3?.prefix, s3?.kmsKeyId, encryptTo]);
}
