// What an operator should hear of, whether or not a run can cure it.
import { megabytes } from "../../base/sizes";
import { DAY_MS, lifeOf, type Pki } from "../../etcd/pki/pki";
import { describeAlarms } from "../../planner/facts/alarms";
import type { Observed } from "../../planner/observed";
import { isMember } from "../../planner/facts/guard";
import { hashesOf, stateOf } from "./states";

export const NEAR_QUOTA = 0.8;
const CA_NOTICE_MS = 365 * DAY_MS;

export function noticesOf(observed: Observed, pki: Pki | undefined): string[] {
    const { nodes, quorum } = observed;
    const members = nodes.filter(({ id }) => isMember({ quorum }, id));
    const notices = members
        .filter(({ health, maintenance }) => health === "silent" || maintenance)
        .map(
            (node) =>
                `${node.name}: ${node.maintenance ? `in maintenance until ${node.maintenance.until}` : stateOf(node)}.`,
        );

    if (quorum?.alarms.length) notices.push(`etcd has an alarm: ${describeAlarms(quorum.alarms, observed)}.`);
    if (quorum?.auth && quorum.clientUser === "someone else's") {
        notices.push(
            '`clientCert` logs in as the user "client", and has only the roles that someone gave that user by hand. ' +
                "For all rights, move that user's other clients to a new name, and run `etcdctl user delete client`.",
        );
    }
    if (new Set(nodes.flatMap(({ hash }) => hash ?? [])).size > 1) {
        notices.push(`The members' hashes differ: ${hashesOf(observed)}.`);
    }
    for (const { name, database, certificates } of nodes) {
        if (database && database.size >= NEAR_QUOTA * database.quota) {
            const { size, quota } = database;
            notices.push(
                `The database of ${name} takes ${megabytes(size)} of its quota of ${megabytes(quota)}. ` +
                    'The cure is a higher "quota-backend-bytes" in `settings`, or less data and `defragmentAboveMiB`.',
            );
        }
        if (certificates?.state === "unusable") {
            notices.push(`The certificates of ${name} cannot be used: ${certificates.reason}.`);
        } else if (certificates) {
            const verb = certificates.state === "due" ? "expire" : "expired";
            notices.push(`The certificates of ${name} ${verb} at ${certificates.until}.`);
        }
    }
    return [...notices, ...endingAuthorities(pki)];
}

function endingAuthorities(pki: Pki | undefined): string[] {
    return (pki?.authorities ?? []).flatMap((authority) => {
        const { from, to } = lifeOf(authority);
        if (to - Date.now() >= Math.min(CA_NOTICE_MS, (to - from) / 3)) return [];
        return (
            `The CA "${authority.name}" ends at ${new Date(to).toISOString()}, with all that it has signed. ` +
            "Rotate to a new one, with `certificates.authorities`."
        );
    });
}
