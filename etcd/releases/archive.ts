import { createWriteStream, existsSync } from "node:fs";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

/** Copies one file out of a .tar.gz or a .zip. No path inside the archive decides where anything is written. */
export async function extractFile(archive: string, entry: string, destination: string): Promise<void> {
    const save = (content: NodeJS.ReadableStream | AsyncIterable<Buffer>): Promise<void> =>
        pipeline(content, createWriteStream(destination, { flush: true }));
    await (archive.endsWith(".zip") ? fromZip : fromTar)(archive, entry, save);
    if (!existsSync(destination)) throw new Error(`the archive does not hold ${entry}`);
}

type Save = (content: Readable | AsyncIterable<Buffer>) => Promise<void>;

async function fromTar(archive: string, wanted: string, save: Save): Promise<void> {
    const { list } = await import("tar");
    await new Promise<void>((resolve, reject) => {
        let saving: Promise<void> = Promise.resolve();
        list({
            file: archive,
            strict: true,
            filter: (path) => path.replace(/^\.\//, "") === wanted,
            noResume: true,
            onReadEntry: (entry) => {
                saving = save(entry);
                saving.catch(reject);
            },
        })
            .then(() => saving)
            .then(resolve, reject);
    });
}

async function fromZip(archive: string, wanted: string, save: Save): Promise<void> {
    const zip = await (await import("yauzl")).openPromise(archive);
    for await (const entry of zip.eachEntry()) {
        if (entry.fileName === wanted) await save(await zip.openReadStreamPromise(entry));
    }
}
