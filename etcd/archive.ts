import { createWriteStream, existsSync } from "node:fs";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Entry } from "yauzl";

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
    const { open } = await import("yauzl");
    await new Promise<void>((resolve, reject) => {
        open(archive, { lazyEntries: true }, (error, zip) => {
            if (error) {
                reject(error);
                return;
            }
            zip.on("error", reject).on("end", resolve);
            zip.on("entry", (entry: Entry) => {
                if (entry.fileName !== wanted) {
                    zip.readEntry();
                    return;
                }
                zip.openReadStream(entry, (failure, content) => {
                    if (failure) reject(failure);
                    else save(content).then(zip.readEntry.bind(zip), reject);
                });
            });
            zip.readEntry();
        });
    });
}
