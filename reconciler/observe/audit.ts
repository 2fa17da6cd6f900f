// The costly questions, which a run asks once and not at every observation: the members' clocks, whether auth is on,
// and the voters' hashes.
import { messageOf } from "../../base/errors";
import { minorOf } from "../../base/versions";
import type { Passwords } from "../../etcd/client/login";
import { isCorruption } from "../../planner/facts/alarms";
import type { Observed, Quorum } from "../../planner/observed";
import { measureSkew, skewTolerance } from "./clock";
import type { Sighting } from "./observe";
import type { VoterAnswer } from "./probe";

/** By member id. */
type Hashes = Map<string, string>;

const ROUNDS = 3;
/** Below this, hashing adds too little to a preview to be worth a weaker check. */
const QUICKLY_HASHED_BYTES = 32e6;

/**
 * At a compacted revision, a member answers with the hash that it cached at that compaction, and a member that has
 * restarted since with a fresh one. Only a write gets an idle cluster past that revision.
 */
class OtherCompactions extends Error {
    constructor(readonly revision: bigint) {
        super("a compaction came between their answers");
    }
}

export interface AuditOptions {
    /** The lifetime of members' certificates. Undefined without TLS. */
    lifetimeMs?: number;
    /** Those that etcd should take. Undefined leaves them unchecked. */
    passwords?: Passwords;
    deadlineMs: number;
    /** For a preview: large databases are hashed only if etcd has a CORRUPT alarm, or they differ in their number of keys. */
    isQuick?: boolean;
}

type AccessFacts = Pick<Quorum, "auth" | "clientUser" | "hasStalePasswords">;

export class Audit {
    private access: AccessFacts | undefined;
    private skew: number | undefined;
    private hashes: Hashes = new Map();
    private hasGivenUp = false;
    /** The revision at which the members told of different compactions. */
    private stuckAt: bigint | undefined;
    private awaitsWrite = false;
    /** Members whose hash matched the others', or that got their data in this run. */
    private readonly vouchedFor = new Set<string>();

    constructor(
        private readonly options: AuditOptions,
        private readonly warn: (line: string) => void,
    ) {}

    async complete(sighting: Sighting): Promise<Observed> {
        const [observed, skewSeconds] = await Promise.all([this.askVoters(sighting), this.harmfulSkew(sighting)]);
        return { ...observed, skewSeconds };
    }

    authMayHaveChanged(): void {
        this.access = undefined;
    }

    hasJoined(memberId: string): void {
        this.vouchedFor.add(memberId);
    }

    private async harmfulSkew({ running }: Sighting): Promise<number | undefined> {
        const { lifetimeMs } = this.options;
        if (lifetimeMs === undefined) return undefined;
        const skew = (this.skew ??= await measureSkew(running)) ?? 0;
        return Math.abs(skew) > skewTolerance(lifetimeMs) ? Math.round(skew / 1000) : undefined;
    }

    private async askVoters({ observed, voters }: Sighting): Promise<Observed> {
        const { quorum } = observed;
        const answers = [...voters.values()];
        const [leader] = answers;
        if (!quorum || !leader) return observed;
        this.access ??= await askAccess(leader, this.options.passwords).catch(() => undefined);

        if (quorum.members.length === 1) this.vouchedFor.add(leader.status.memberId);
        this.awaitsWrite = false;
        const isAccused = quorum.alarms.some(isCorruption);
        const isUnproven = answers.some(({ status }) => !this.vouchedFor.has(status.memberId));
        if (isAccused || (isUnproven && !(this.options.isQuick && (await areLargeAndCountAlike(answers)))))
            await this.compare(answers, quorum.alarms.length === 0);
        const nodes = observed.nodes.map((node) => ({
            ...node,
            hash: this.hashes.get(voters.get(node.id)?.status.memberId ?? ""),
        }));
        return { ...observed, nodes, quorum: { ...quorum, ...this.access, awaitsWrite: this.awaitsWrite } };
    }

    private async compare(voters: VoterAnswer[], takesWrites: boolean): Promise<void> {
        // etcd does not promise that two minors hash alike.
        const minors = new Set(voters.map(({ status }) => minorOf(status.version)));
        if (voters.length < 2 || minors.size > 1) return;
        const giveUpAt = performance.now() + this.options.deadlineMs;
        // An election or a compaction spoils one round.
        for (let round = 1; !this.hasGivenUp; round++) {
            try {
                const first = await this.hashAll(voters);
                // A member is rebuilt if its hash differs, so a difference is checked a second time.
                this.hashes = differ(first) ? await this.hashAll(voters) : first;
                for (const id of this.hashes.keys()) this.vouchedFor[differ(this.hashes) ? "delete" : "add"](id);
                return;
            } catch (error) {
                if (round < ROUNDS && performance.now() < giveUpAt) continue;
                if (error instanceof OtherCompactions && takesWrites) {
                    this.awaitsWrite = (this.stuckAt ??= error.revision) === error.revision;
                    if (this.awaitsWrite) return;
                }
                this.warn(`The members' hashes could not be compared: ${messageOf(error)}.`);
                // If the last hashes differed, they are kept, and compared again at the next observation.
                this.hasGivenUp = !differ(this.hashes);
                return;
            }
        }
    }

    private async hashAll(voters: VoterAnswer[]): Promise<Hashes> {
        const revision = await sharedRevision(voters);
        const answers = await Promise.all(
            voters.map(async ({ admin, status }) => {
                await admin.members();
                return { id: status.memberId, ...(await admin.hashKeys(revision, this.options.deadlineMs)) };
            }),
        );
        if (new Set(answers.flatMap(({ compactedAt }) => compactedAt ?? [])).size > 1)
            throw new OtherCompactions(revision);
        return new Map(answers.map(({ id, hash }) => [id, hash]));
    }
}

/** The median, which a majority has reached. A member that lacks it after a linearizable read has lost writes. */
async function sharedRevision(voters: VoterAnswer[]): Promise<bigint> {
    const revisions = await Promise.all(voters.map(async ({ admin }) => (await admin.status()).revision));
    return revisions.toSorted((a, b) => Number(a - b))[Math.floor((voters.length - 1) / 2)] ?? 0n;
}

/** False after any error too, which leaves the question to the hashes. */
async function areLargeAndCountAlike(voters: VoterAnswer[]): Promise<boolean> {
    if (voters.length < 2 || voters.every(({ status }) => status.sizeInUse < QUICKLY_HASHED_BYTES)) return false;
    try {
        const revision = await sharedRevision(voters);
        return new Set(await Promise.all(voters.map(({ admin }) => admin.keys.count(revision)))).size === 1;
    } catch {
        return false;
    }
}

async function askAccess({ admin: { access } }: VoterAnswer, passwords?: Passwords): Promise<AccessFacts> {
    const [auth, clientUser] = await Promise.all([access.isEnabled(), access.clientUser()]);
    return { auth, clientUser, hasStalePasswords: auth && passwords && !(await access.hasPasswords(passwords)) };
}

const differ = (hashes: Hashes): boolean => new Set(hashes.values()).size > 1;
