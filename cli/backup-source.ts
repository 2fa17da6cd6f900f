// Fetches the database that a command is to read: a snapshot, or a moment in the continuous backup.
import { join, resolve } from "node:path";
import { findMoment, momentText } from "../backups/changes/moment";
import { replay } from "../backups/changes/replay";
import { fetchSource } from "../backups/source";
import { messageOf } from "../base/errors";
import { quotaOf, withDefaults } from "../etcd/config/defaults";
import { isInS3 } from "../spec/parts/restore";
import type { Moment } from "../spec/parts/moment";
import type { Session } from "./session";

export interface Fetched {
    file: string;
    /** The snapshot, or the one that the changes build on. */
    from: string;
    /** What it is, to begin a sentence with. */
    title: string;
    /** Set for a moment. */
    revision?: number;
}

export async function fetchBackup(
    session: Session,
    asked: { from?: string; at?: Moment; clusterId?: string },
    folder: string,
): Promise<Fetched> {
    const { version, settings, backup, identity } = session.kit.spec;
    const { at, clusterId } = asked;
    const given = asked.from === undefined || isInS3(asked.from) ? asked.from : resolve(asked.from);
    const access = { backup, limit: quotaOf(withDefaults(settings, version)), keys: await session.ageKeys() };
    const [scratch, from = ""] = [join(folder, "db"), given];
    try {
        session.terminal.progress("reading the backup");
        if (at === undefined) return { file: await fetchSource({ ...access, from }, scratch), from, title: from };
        const moment = await findMoment({ ...access, at, from: given, token: identity.token, clusterId });
        const file = await replay({ ...access, from: moment.from }, moment.revision, scratch);
        return { ...moment, file, title: `The backup at ${momentText(moment)},` };
    } catch (error) {
        throw new Error(`${at === undefined ? from : `--at ${at}`} ${messageOf(error)}.`);
    }
}
