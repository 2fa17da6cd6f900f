// Checks of a snapshot before any member stops for it. An error completes a sentence that begins with its name.
import { digitsOf, parseName } from "../../backups/names";
import type { DatabaseFacts } from "../../etcd/database/facts";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";

/** Says whose snapshot this is, unless it is this cluster's. Without `facts`, a file that we did not name passes. */
export function otherOrigin(
    from: string,
    facts: DatabaseFacts | undefined,
    { token }: Identity,
    nodes: NodeSpec[],
): string | undefined {
    const name = parseName(from);
    if (name?.tokenDigits === digitsOf(token)) return undefined;
    if (name) {
        const whose = `"${name.slug}"${name.stack ? ` of the stack ${name.stack}` : ""}`;
        const digits = `its name has ${name.tokenDigits}, and this Cluster has had ${digitsOf(token)} since it was created`;
        return `is a snapshot of another cluster, ${whose}: ${digits}`;
    }
    const isOurs = facts?.members.some((member) =>
        nodes.some((node) => node.name === member.name && member.peerURLs?.includes(node.peerUrl)),
    );
    if (!facts || isOurs) return undefined;
    return `has none of this cluster's members. Its members are: ${facts.members.map((member) => member.name ?? "").join(", ") || "none"}`;
}

export function refuseOtherOrigin(origin: string | undefined): void {
    if (origin === undefined) return;
    throw new Error(
        `${origin}. If it is meant to replace this cluster's data, set \`restore.fromAnotherCluster: true\``,
    );
}

/** With neither TLS nor passwords the package has no login, so a snapshot with auth on would lock it out. */
export function refuseLockOut(
    { auth }: DatabaseFacts,
    { pki, passwords }: Identity,
    wanted: boolean | undefined,
): void {
    if (!auth.isEnabled || pki || passwords || wanted === false) return;
    throw new Error(
        "has auth on, and with `tls: false` neither the package nor its outputs could log in. " +
            'Restore it into a cluster with TLS or with `login: "password"`, or set `auth: false` to turn auth off',
    );
}
