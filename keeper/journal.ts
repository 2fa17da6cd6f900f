// A keeper's view of the journal in etcd: what was tried, and what was done.
import type { Repair } from "../planner/desired";
import type { Attempt, Deed, Journal } from "../reconciler/stored/keeper-records";
import { attemptsIn, isSameRepair, withAttempt } from "./back-off";
import type { Lookout } from "./lookout";

const DEEDS_KEPT = 20;

export class KeeperJournal {
    private journal: Journal = { attempts: [], deeds: [] };
    /** etcd has refused our last write, as it does under an alarm. Ours then counts until it can be stored. */
    private isUnsaved = false;

    constructor(private readonly lookout: Lookout) {}

    get attempts(): Attempt[] {
        return attemptsIn(this.journal.attempts, this.lookout.spec.generation);
    }

    /** Takes what etcd has, if that could be read. */
    async learn(stored: Journal | undefined): Promise<void> {
        if (this.isUnsaved) await this.change((journal) => journal);
        else this.journal = stored ?? this.journal;
    }

    /** Comes before the repair, so that one which kills the keeper counts too. */
    begin(repair: Repair): Promise<void> {
        const { generation } = this.lookout.spec;
        return this.change(({ attempts, deeds }) => ({
            attempts: withAttempt(attempts, repair, generation, new Date().toISOString()),
            deeds,
        }));
    }

    end(repair: Repair, deed: Deed): Promise<void> {
        const after = (attempt: Attempt): Attempt[] => {
            if (!isSameRepair(attempt, repair)) return [attempt];
            return deed.result === "done" ? [] : [{ ...attempt, at: deed.at }];
        };
        // Renewals of short-lived certificates would push out all else.
        const isOutdated = (old: Deed): boolean =>
            old.repair === "renew" && deed.repair === "renew" && old.member === deed.member;
        return this.change(({ attempts, deeds }) => ({
            attempts: attempts.flatMap(after),
            deeds: [...deeds.filter((old) => !isOutdated(old)), deed].slice(-DEEDS_KEPT),
        }));
    }

    private async change(edit: (journal: Journal) => Journal): Promise<void> {
        const { lookout } = this;
        const stored = this.isUnsaved
            ? undefined
            : await lookout.ask((records) => records.read({ serializable: false }));
        const journal = (this.journal = edit(stored?.journal ?? this.journal));
        this.isUnsaved = !(await lookout.ask((records) => records.storeJournal(journal).then(() => true)));
    }
}
