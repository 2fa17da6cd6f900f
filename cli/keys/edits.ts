// The edits of a `keys restore`. They wait in a file, so that what was confirmed is what is done, even if etcd compacts
// their source meanwhile.
import type { FileHandle } from "node:fs/promises";
import { messageOf } from "../../base/errors";
import { isOverLimit, type Admin } from "../../etcd/client/admin";
import type { Edit } from "../../etcd/client/keyspace";
import { Spool } from "../../backups/changes/spool";

/** Within etcd's default limits on a transaction. */
const BATCH = { edits: 128, bytes: 2 ** 19 };

export class EditFile {
    private readonly batch: Edit[] = [];
    private bytes = 0;
    private readonly spool: Spool<Edit>;

    constructor(file: FileHandle) {
        this.spool = new Spool(file);
    }

    async add(edit: Edit): Promise<void> {
        const bytes = 2 * edit.key.length + (edit.value?.length ?? 0);
        if (this.batch.length === BATCH.edits || this.bytes + bytes > BATCH.bytes) await this.flush();
        this.batch.push(edit);
        this.bytes += bytes;
    }

    async *batches(): AsyncGenerator<Edit[]> {
        await this.flush();
        yield* this.spool.batches();
    }

    private async flush(): Promise<void> {
        if (this.batch.length === 0) return;
        await this.spool.append(this.batch.splice(0));
        this.bytes = 0;
    }
}

/** Returns the edits that were not made, because a client has written the key since the plan, or its lease has ended. */
export async function applyEdits(voter: Admin, edits: Edit[]): Promise<Edit[]> {
    const isDone = await voter.keys.edit(edits).catch((error: unknown) => {
        if (messageOf(error).includes("lease not found") || (isOverLimit(error) && edits.length > 1)) return false;
        throw error;
    });
    if (isDone) return [];
    if (edits.length === 1) return edits;
    const half = edits.length >> 1;
    return [...(await applyEdits(voter, edits.slice(0, half))), ...(await applyEdits(voter, edits.slice(half)))];
}
