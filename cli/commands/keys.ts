// `keys diff` and `keys restore`: one prefix, while the cluster serves. They never print a value.
import { open } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../base/errors";
import { counted } from "../../base/shown";
import type { Admin } from "../../etcd/client/admin";
import { NO_LEASE } from "../../etcd/database/records";
import { WorkFolder } from "../../reconciler/act/work-folder";
import { OWN_PREFIX } from "../../reconciler/stored/records";
import type { Moment } from "../../spec/parts/moment";
import { Exit, EXIT, misuse } from "../exit";
import { compare, type Comparison, type Difference } from "../keys/compare";
import { withEarlier } from "../keys/earlier";
import { applyEdits, EditFile } from "../keys/edits";
import type { Session } from "../session";
import { shownKey } from "../format";

export interface KeysFlags {
    prefix: string;
    from?: string;
    at?: Moment;
    onlyDeleted?: boolean;
}

interface Job {
    voter: Admin;
    folder: string;
    /** The cluster's revision, with which the earlier keys are compared. */
    revision: number;
    title: string;
    comparisons: AsyncIterable<Comparison>;
}

const KINDS = ["deleted", "changed", "added"] as const;
const EXAMPLES = 5;
const EMPTY_SOURCE =
    "Check the prefix, and pass a source from before the damage, such as the revision before a delete.";

export function diff(session: Session, flags: KeysFlags): Promise<number> {
    return comparing(session, flags, async ({ title, revision, comparisons }) => {
        const keys: Record<Difference["kind"], string[]> = { deleted: [], changed: [], added: [] };
        let same = 0;
        for await (const found of comparisons) {
            if (found.kind === "same") same += 1;
            else keys[found.kind].push(shownKey(found.key));
        }
        const had = same + keys.deleted.length + keys.changed.length;
        const since = KINDS.map((kind) => `${keys[kind].length} ${kind}`).join(", ");
        const summary = `${title} has ${counted(had, "key")} under ${flags.prefix}. Since then: ${since}.${had === 0 ? ` ${EMPTY_SOURCE}` : ""}`;
        session.terminal.show({
            text: () =>
                [...KINDS.flatMap((kind) => keys[kind].map((key) => `${kind.padEnd(7)}  ${key}`)), summary].join("\n"),
            json: { revision: String(revision), same, ...keys },
        });
        return EXIT.ok;
    });
}

export function restore(session: Session, flags: KeysFlags): Promise<number> {
    const { terminal } = session;
    return comparing(session, flags, async (job) => {
        const file = await open(join(job.folder, "edits"), "wx+", 0o600);
        try {
            const edits = new EditFile(file);
            const plan = await planEdits(job, flags, edits);
            const total = KINDS.reduce((sum, kind) => sum + plan.tallies[kind].count, 0);
            if (total > 0) await terminal.confirm(planText(job, flags, plan));
            const undo = `Before this, the cluster was at revision ${job.revision}`;
            const left: string[] = [];
            let done = 0;
            for await (const batch of edits.batches()) {
                const refused = await applyEdits(job.voter, batch).catch((error: unknown) => {
                    const cure = `Run this again to go on. ${undo}`;
                    throw new Error(`Stopped after ${done} of ${counted(total, "key")}: ${messageOf(error)}. ${cure}.`);
                });
                left.push(...refused.map(({ key }) => shownKey(key)));
                terminal.count(`${(done += batch.length)} of ${counted(total, "key")}`);
            }
            const restored = total - left.length;
            const lines = [
                total > 0 ? `Wrote or deleted ${counted(restored, "key")}. ${undo}.` : "There is nothing to restore.",
                ...(total === 0 ? expiredNote(plan) : []),
                ...(left.length > 0 ? ["These were written meanwhile, or their leases ended, so they were left:"] : []),
                ...left.map((key) => `  ${key}`),
            ];
            terminal.show({
                text: () => lines.join("\n"),
                json: { restored, left, expired: plan.expired, revisionBefore: String(job.revision) },
            });
            return left.length > 0 ? EXIT.trouble : EXIT.ok;
        } finally {
            await file.close();
        }
    });
}

interface Plan {
    tallies: Record<Difference["kind"], { count: number; examples: string[] }>;
    /** Keys whose leases have ended. They would be gone by now anyway. */
    expired: number;
}

async function planEdits({ voter, title, comparisons }: Job, flags: KeysFlags, edits: EditFile): Promise<Plan> {
    const tally = (): Plan["tallies"]["added"] => ({ count: 0, examples: [] });
    const plan = { tallies: { deleted: tally(), changed: tally(), added: tally() }, expired: 0 };
    const isLive = new Map([[NO_LEASE, true]]);
    let hadKeys = false;
    for await (const found of comparisons) {
        hadKeys ||= found.kind !== "added";
        if (found.kind === "same" || (flags.onlyDeleted && found.kind !== "deleted")) continue;
        const { key, then, now, kind } = found;
        const lease = then?.lease ?? NO_LEASE;
        if (!isLive.has(lease)) isLive.set(lease, (await voter.keys.ttlOf(lease)) !== undefined);
        if (!isLive.get(lease)) {
            plan.expired += 1;
            continue;
        }
        await edits.add({ key, modRevision: now?.modRevision ?? 0, value: then?.value, lease });
        if (plan.tallies[kind].count++ < EXAMPLES) plan.tallies[kind].examples.push(shownKey(key));
    }
    // It would only delete, so the source or the prefix is the wrong one.
    if (!hadKeys)
        throw new Error(
            `${title} has no key under ${flags.prefix}. ${EMPTY_SOURCE} To empty the prefix, run \`etcd-cluster ctl -- del --prefix\` on it.`,
        );
    return plan;
}

function planText({ title }: Job, { prefix }: KeysFlags, plan: Plan): string {
    const steps = {
        deleted: "put back %, deleted since",
        changed: "OVERWRITE %, changed since",
        added: "DELETE %, added since",
    };
    const lines = KINDS.flatMap((kind) => {
        const { count, examples } = plan.tallies[kind];
        const more = count > examples.length ? ["…"] : [];
        const step = `  - ${steps[kind].replace("%", counted(count, "key"))}`;
        return count > 0 ? [step, ...[...examples, ...more].map((key) => `      ${key}`)] : [];
    });
    const losesWrites = plan.tallies.changed.count + plan.tallies.added.count > 0;
    return [
        `${title} is the source. The plan, for every key that begins with ${prefix}:`,
        ...lines,
        ...expiredNote(plan),
        ...(losesWrites ? ["To keep what was written since, pass --only-deleted."] : []),
    ].join("\n");
}

const expiredNote = ({ expired }: Plan): string[] =>
    expired > 0 ? [`Left out, since their leases have ended: ${counted(expired, "key")}.`] : [];

async function comparing(session: Session, flags: KeysFlags, use: (job: Job) => Promise<number>): Promise<number> {
    const { from, at } = flags;
    if (flags.prefix === "") throw misuse("--prefix is empty. Pass one, such as /team-a/.");
    if (flags.prefix.startsWith(OWN_PREFIX))
        throw misuse(`The keys under ${OWN_PREFIX} are the package's own. Pass another --prefix.`);
    if ((from ?? at) === undefined) throw misuse("Pass --at with a time or a revision, or --from with a snapshot.");
    const [prefix, work] = [Buffer.from(flags.prefix), new WorkFolder()];
    return session.looking(async ({ voters }) => {
        const [{ admin: voter } = {}] = voters.values();
        if (!voter) throw new Exit(EXIT.noQuorum, "No quorum can be seen. Run `etcd-cluster status`.");
        try {
            const folder = await work.renew();
            return await withEarlier(session, { prefix, from, at, voter, folder }, async ({ title, keys }) => {
                const revision = await voter.keys.revision();
                return use({
                    voter,
                    folder,
                    revision,
                    title,
                    comparisons: compare(keys, voter.keys.under(prefix, revision)),
                });
            });
        } finally {
            await work.remove();
        }
    });
}
