// Why what the program asks for cannot be done to this cluster, and what to ask for instead.
import { withCode } from "../../base/diagnosis";
import { megabytes } from "../../base/sizes";
import { minorOf } from "../../base/versions";
import type { Rejected } from "../../planner/decisions";
import { oldPasswordsOf } from "../../planner/rules/upkeep/access";
import { hasFingerprint, nameOf } from "../../planner/facts/authorities";
import { stackOf } from "../../planner/facts/epoch";
import { minorOn, versionOf } from "../../planner/facts/minors";
import type { Desired } from "../../planner/desired";
import { nodeIn, type Node, type View } from "../../planner/view";
import { forceDelete } from "./overrides";

export function explainRejection(rejected: Rejected, view: View): string {
    const message =
        "node" in rejected
            ? aboutNode(rejected, nodeIn(view, rejected.node), view.desired)
            : aboutCluster(rejected, view);
    return withCode(rejected.code, message);
}

function aboutCluster(rejected: Exclude<Rejected, { node: string }>, view: View): string {
    const { skewSeconds = 0 } = view.observed;
    const rotations = oldPasswordsOf(view).map((name) => `${name}: "again-${view.revoked.length}"`);
    return {
        clock:
            `The clock of this machine is ${Math.abs(skewSeconds)} s ${skewSeconds > 0 ? "ahead of" : "behind"} the members' clocks, ` +
            "so the certificates that it issues would cut clients off. Correct the wrong clock, for example by turning on NTP, and run `pulumi up`.",
        "old-password":
            "This state or kit has a password that was rotated out since, and the run would set it again. Import the newest state. " +
            `If there is none, add \`rotatePasswords: { ${rotations.join(", ")} }\` and run \`pulumi up\`.`,
        reclaimed: explainSuperseded(view.epoch.at(-1)),
        "other-client-user":
            '`auth` is true, and etcd has a user called "client" that this stack did not make. That name is for the ' +
            "cluster's `clientCert`, which gets all rights. Move that user's clients to another user, run `etcdctl user delete client`, and then `pulumi up`.",
        "refound-beside-adopted":
            "Cannot restore or recover while adopted members may vote, since this package cannot stop them or read their files. " +
            `First set \`adopt.retire\` and run \`pulumi up\`. If they are gone for good, run with \`${forceDelete("adopted")}\`.`,
    }[rejected.code];
}

function aboutNode(rejected: Extract<Rejected, { node: string }>, node: Node, desired: Desired): string {
    const { name, ticket, certificates } = node;
    const { version, quota, authorities } = desired;
    const [runs, minor, size] = [versionOf(node), minorOn(node), megabytes(node.database?.size ?? 0)];
    const [signer = "", present = ""] = [authorities[0], ticket?.signer];
    const upgrade = `\`version\` is ${version}, but ${name} runs ${runs}`;
    const downgrade = `\`version\` is ${version}, but the cluster runs ${runs}`;
    switch (rejected.code) {
        case "lapsed-authority":
            return (
                `The CA "${nameOf(present)}" expired at ${certificates?.state === "lapsed" ? certificates.until : ""}, and with it the certificates of ${name}. ` +
                "Set `certificates.authorities` to one new name, leave `version` as it was, and run `pulumi up`."
            );
        case "untrusted-signer": {
            const cure = hasFingerprint(present)
                ? `Its certificates are from a CA called "${nameOf(present)}" that this stack does not have. Put that name first in the list. If it is in the list already, ` +
                  "this state is older than the cluster: import the newest with `pulumi stack import`."
                : `Put "${present}" first and "${signer}" after it, and let one \`pulumi up\` finish. Then swap them.`;
            return `\`certificates.authorities\` has "${signer}" first, so that it signs, but ${name} does not trust it yet. ${cure}`;
        }
        case "rotation-beside-adopted":
            return (
                `Cannot rotate the CA while the adopted member ${name} votes, since it would not trust the new one. ` +
                "Leave one name in `certificates.authorities` until a run with `adopt.retire` has finished."
            );
        case "small-quota":
            return (
                `\`settings\` lowers "quota-backend-bytes" to ${megabytes(quota)}, and the database of ${name} takes ` +
                `${size}. Put the old quota back. To lower it, first delete keys, compact, and run \`pulumi up\` with \`defragmentAboveMiB\`.`
            );
        case "large-adopted":
            return (
                `The database of the adopted member ${name} takes ${size}, and a new member's ` +
                `quota is ${megabytes(quota)}. Raise "quota-backend-bytes" in \`settings\`, or defragment the adopted members.`
            );
        case "replace-in-downgrade":
            return (
                `Cannot replace ${name} and downgrade to ${version} in one run, since no member can join ` +
                "during a downgrade. Make one of the two changes, run `pulumi up`, and then make the other."
            );
        case "seed-version":
            return (
                `\`version\` is ${version}, but an interrupted run has prepared the data on ${name} for ${ticket?.version ?? ""}, ` +
                `and an older minor may not open it. Set \`version\` to ${ticket?.version ?? ""} until a run has finished.`
            );
        case "unasked-downgrade":
            return (
                `${downgrade}, and an older minor cannot open its data as it is. ` +
                `Set \`version\` to ${runs}, or ask for a downgrade with \`downgradeTo: "3.${minorOf(version)}"\`.`
            );
        case "long-downgrade":
            return `${downgrade}, and etcd moves one minor at a time. Downgrade to the newest 3.${minor - 1} first.`;
        case "long-upgrade":
            return `${upgrade}, and etcd moves one minor at a time. Run \`pulumi up\` with the newest 3.${minor + 1} first.`;
        case "old-patch":
            return `${upgrade}, which is too old to move on from. Run \`pulumi up\` with 3.${minor}.${rejected.patch} or a later 3.${minor} first.`;
    }
}

export function explainSuperseded(owner: string | undefined): string {
    return (
        `The stack ${stackOf(owner)} has reclaimed this cluster, so this state or kit may no longer change it. Nothing was changed. ` +
        "Work from that stack, and save a new kit there. To forget the cluster here, run `pulumi stack rm --force`, or " +
        "`pulumi state delete --target-dependents` with the Cluster's URN. Neither deletes anything."
    );
}
