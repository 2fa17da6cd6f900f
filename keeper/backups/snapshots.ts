// Streams one scheduled snapshot from a member to the store. None of it touches a disk.
import type { Archive } from "../../backups/archive";
import { keepersNoteOf } from "../../backups/names";
import type { Admin } from "../../etcd/client/admin";

/** Returns its location. etcd does not say at which revision a snapshot is, so the name has the readings around it. */
export async function takeSnapshot(
    source: Admin,
    archive: Archive,
    { mark, isBase, signal }: { mark: string; isBase: boolean; signal: AbortSignal },
): Promise<string> {
    const { size } = await source.status();
    const low = await source.keys.revision();
    const chunks = source.snapshot()[Symbol.asyncIterator]();
    try {
        let next = await chunks.next();
        const high = await source.keys.revision();
        async function* whole(): AsyncGenerator<Buffer> {
            for (; !next.done; next = await chunks.next()) {
                signal.throwIfAborted();
                yield next.value;
            }
        }
        const note = keepersNoteOf(mark, isBase ? { low, high } : undefined);
        return await archive.write("scheduled", whole(), { note, bytes: size });
    } finally {
        await chunks.return?.();
    }
}
