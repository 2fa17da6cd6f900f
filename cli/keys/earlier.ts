// Lends the keys that a prefix had: at a revision that etcd still has, at a moment in the backup, or in a snapshot.
import { messageOf } from "../../base/errors";
import type { Admin } from "../../etcd/client/admin";
import { Compacted } from "../../etcd/client/watch";
import { readingBolt } from "../../etcd/database/bolt";
import { readDatabaseFacts } from "../../etcd/database/facts";
import { keysInFile } from "../../etcd/database/keys-in-file";
import type { KeyValue } from "../../etcd/database/records";
import { requireOwnHash } from "../../etcd/database/snapshot";
import { otherOrigin } from "../../reconciler/act/snapshot-fitness";
import type { Moment } from "../../spec/parts/moment";
import { fetchBackup } from "../backup-source";
import { misuse } from "../exit";
import type { Session } from "../session";

export interface Earlier {
    /** To begin a sentence with. */
    title: string;
    keys: AsyncIterable<KeyValue>;
}

export async function withEarlier<Result>(
    session: Session,
    { prefix, from, at, voter, folder }: { prefix: Buffer; from?: string; at?: Moment; voter: Admin; folder: string },
    use: (earlier: Earlier) => Promise<Result>,
): Promise<Result> {
    const { backup, identity, nodes } = session.kit.spec;
    if (from === undefined && typeof at === "number") {
        const present = await voter.keys.revision();
        if (at > present)
            throw misuse(`--at is revision ${at}, and the cluster is only at ${present}. Pass an earlier one.`);
        if (await stillHas(voter, prefix, at))
            return use({ title: `Revision ${at}`, keys: voter.keys.under(prefix, at) });
        if (!backup?.continuous)
            throw new Error(
                `etcd has compacted revision ${at}, and there is no continuous backup. Pass a snapshot with --from.`,
            );
    }
    const fetched = await fetchBackup(session, { from, at, clusterId: (await voter.status()).clusterId }, folder);
    const facts = await checked(fetched.file).catch((error: unknown) => {
        throw new Error(`${fetched.title} ${messageOf(error)}.`);
    });
    const origin = otherOrigin(fetched.from, facts, identity, nodes);
    if (origin) session.terminal.say(`${fetched.from} ${origin}.`);
    return readingBolt(fetched.file, (file) => use({ title: fetched.title, keys: keysInFile(file, prefix) })).catch(
        (error: unknown) => {
            throw messageOf(error) === "is damaged" ? new Error(`${fetched.title} is damaged.`) : error;
        },
    );
}

async function stillHas(voter: Admin, prefix: Buffer, revision: number): Promise<boolean> {
    try {
        await voter.keys.under(prefix, revision).next();
        return true;
    } catch (error) {
        if (error instanceof Compacted) return false;
        throw error;
    }
}

async function checked(file: string): ReturnType<typeof readDatabaseFacts> {
    const facts = await readDatabaseFacts(file);
    if (facts.hasHash) await requireOwnHash(file);
    return facts;
}
