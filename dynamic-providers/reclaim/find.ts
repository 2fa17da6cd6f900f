// The first thing that a run with `reclaim` does: find the kit's cluster, and refuse a program that does not describe it.
// It runs in the `check` of Release, before any resource is created.
import { isDeepStrictEqual } from "node:util";
import { Diagnosis } from "../../base/diagnosis";
import { ADOPTED } from "../../drivers/adopted/driver";
import { epochOf, stackOf } from "../../planner/facts/epoch";
import { presentNodes, surveyKit } from "../../reconciler/locate";
import { stateOf } from "../../reconciler/report/states";
import { Copies, type Copy } from "../../reconciler/stored/copies";
import { withVoter, type Survey } from "../../reconciler/survey";
import type { OpenState } from "../../spec/arguments";
import type { Kit } from "../../spec/kit";
import type { NodeSpec } from "../../spec/node-spec";
import { storedSpecOf, type StoredSpec } from "../../spec/stored-spec";
import { known, type Previewed } from "../../spec/unknown";
import { hasLeft } from "../access/declared";
import type { Run } from "../host/run";
import { hasLiveTicket } from "../../planner/facts/guard";
import { mismatch, SETTLED, type Reclaimed, type ReclaimRequest } from "./request";

export interface Finding {
    reclaimed: Reclaimed;
    /** What the cluster's last run was asked for. */
    last: StoredSpec;
    /** Throws unless the program asks for the same. */
    requireSame(asked: Previewed<OpenState>): Promise<void>;
}

/** `earlier` is what this stack's last run found, if that may not have taken the cluster yet. */
export async function findReclaimed(
    request: ReclaimRequest,
    earlier: Reclaimed | undefined,
    run: Run,
): Promise<Finding> {
    const { kit, stack, slug, tls } = request;
    if (kit.spec.slug !== slug) throw mismatch([`The kit is of a Cluster called "${kit.name}"`]);
    if (tls !== (kit.spec.identity.pki !== undefined)) throw mismatch([`The cluster has \`tls: ${String(!tls)}\``]);

    const found = await surveyKit(kit, run.context());
    const epoch = epochOf(found.observed, kit.status.epoch);
    const saved = storedSpecOf(kit.spec, 0, true);
    const last = found.stored?.spec ?? saved;
    if (earlier && epoch.slice(earlier.epoch).some((claimant) => stackOf(claimant) === stack))
        return { reclaimed: SETTLED, last, requireSame: () => Promise.resolve() };

    requireFound(found, request);
    // The key of a CA that was added after the kit was saved is lost, so the program must do without that CA.
    const held = last.authorities.filter((_, index) => saved.fingerprints.includes(last.fingerprints[index] ?? ""));
    const usable = tls && held.length < last.authorities.length ? { ...last, authorities: held } : last;
    const members = presentNodes(kit, found).filter(({ driver }) => driver !== ADOPTED);
    // In the middle of a replacement a slot has two nodes, and the wanted one must come first.
    const nodes = members.toSorted((a, b) => Number(last.nodes.includes(b.id)) - Number(last.nodes.includes(a.id)));
    return {
        reclaimed: { isPending: true, epoch: epoch.length, nodes: [...nodes, ...(found.stored?.proxies ?? [])] },
        last,
        async requireSame(asked) {
            const copies = found.observed.quorum && (await copiesIn(kit, nodes, epoch, run));
            const dropped = (copies ?? []).flatMap(({ declaredAs }) =>
                hasLeft(declaredAs, request.labels) ? `The cluster has the ${declaredAs ?? ""}` : [],
            );
            // If the last run did not end, the program may be the one before it.
            const programs = (last.hasEnded ? [usable] : [usable, saved]).map((spec) =>
                differences(spec, asked, request),
            );
            const all = [...(programs.find(({ length }) => length === 0) ?? programs[0] ?? []), ...dropped];
            const lost =
                usable === last
                    ? []
                    : ["The kit lacks a CA that was added after it was saved, which is left out above"];
            if (all.length > 0) throw mismatch([...all, ...lost]);
        },
    };
}

/**
 * How the program differs from the last run. A reclaim refuses any difference, so that a program rewritten from memory
 * cannot restart members.
 */
function differences(last: StoredSpec, asked: Previewed<OpenState>, { size }: ReclaimRequest): string[] {
    const options = known(asked.options);
    const pairs: [name: string, had: unknown, has: unknown][] = [
        ["size", last.nodes.length, size],
        ["version", last.version, known(asked.version)],
        ["settings", last.settings, known(asked.settings)],
        ["auth", last.auth, last.auth === undefined ? undefined : options?.auth],
        ["certificates.authorities", last.authorities, options?.authorities],
        ["certificates.serverNames", last.leaves.serverNames, options?.leaves.serverNames],
    ];
    const lines = pairs.flatMap(([name, had, has]) =>
        has === undefined || isDeepStrictEqual(had, has) ? [] : `The cluster has \`${name}: ${JSON.stringify(had)}\``,
    );
    if (last.auth === undefined && options?.auth) lines.push("The cluster's program has no `auth`");
    return lines;
}

/** Empty if etcd serves no key, as under a CORRUPT alarm. It only reads, so it may call as whoever owns the cluster. */
function copiesIn({ spec, credentials }: Kit, nodes: NodeSpec[], epoch: string[], run: Run): Promise<Copy[]> {
    const identity = { ...spec.identity, claimant: epoch.at(-1) };
    return withVoter({ identity, nodes }, run.context(credentials), 0, (voter, clusterId) =>
        new Copies(voter, clusterId, identity).all(),
    ).catch(() => []);
}

/** An old kit may miss a cluster that serves. So a restore beside it needs the user's word that every member is gone. */
function requireFound({ observed: { nodes } }: Survey, { kit, hasRestore, replace }: ReclaimRequest): void {
    const names = kit.spec.nodes.map(({ name }) => name);
    const isDeclaredLost = hasRestore && names.every((name) => replace.includes(name));
    if (isDeclaredLost || nodes.some(hasLiveTicket)) return;
    throw new Diagnosis(
        "reclaim-not-found",
        [
            "`reclaim` finds no member of the kit's cluster. Nothing was changed.",
            ...nodes.map((node) => `  ${node.name}: ${stateOf(node)}`),
            "Make its nodes reachable, or pass a newer kit. If the whole cluster is gone, add `restore` with a snapshot of it, and this:",
            `  replace: ${JSON.stringify(names)},`,
        ].join("\n"),
    );
}
