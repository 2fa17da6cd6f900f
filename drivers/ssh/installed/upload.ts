import { readFile } from "node:fs/promises";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { hash } from "node:crypto";
import type { Paths } from "../paths";
import { exclusively, valuesOf } from "../scripts";
import { STALL_MS, type Session } from "../connection/session";
import { isIntact, noteChecksumScript } from "./programs";

const CHUNK_BYTES = 256 * 1024;
const ARCHITECTURES: Partial<Record<string, string>> = { x86_64: "amd64", aarch64: "arm64", arm64: "arm64" };

export interface ProgramSource {
    /** Returns the program's file for a processor, as Go names it. */
    find: (arch: string) => Promise<string> | string;
    /** For a file that is not the program as it is. */
    read?: (file: string) => Buffer;
}

/** Uploads the program, unless the machine has it intact. `lock` names the lock of whatever owns it. */
export async function provideProgram(
    session: Session,
    lock: Pick<Paths, "name">,
    program: string,
    source: ProgramSource,
): Promise<void> {
    const [machine] = valuesOf(await session.run(checkProgramScript(program)), "lacking");
    if (machine !== undefined) await upload(session, { lock, program, machine }, source);
}

export function checkProgramScript(program: string): string {
    return `if ${isIntact(program)}; then chmod 755 ${program}; ${noteChecksumScript(program)}; else echo "lacking=$(uname -m)"; fi`;
}

/** The program is downloaded and checked here and sent over SSH, so the machine needs no internet access. */
export async function upload(
    session: Session,
    { lock, program, machine }: { lock: Pick<Paths, "name">; program: string; machine: string },
    source: ProgramSource,
): Promise<void> {
    const arch = ARCHITECTURES[machine];
    if (!arch) throw new Error(`the machine is ${machine}. Use an amd64 or arm64 one`);
    const file = await source.find(arch);
    const { sha256, gzipped } = await session.pool.share("packed program", file, async () => {
        const bytes = await (source.read ?? readFile)(file);
        return {
            sha256: hash("sha256", bytes),
            gzipped: await promisify(gzip)(bytes, { level: 1 }),
        };
    });
    const draft = `${program}.new`;
    await session.pipe(`sh -c 'rm -f ${draft}; gzip -dc >${draft}'`, () => Readable.from(chunksOf(gzipped)), STALL_MS);
    const check = `echo "${sha256}  ${draft}" | sha256sum -c --quiet >&2`;
    await session.run(
        exclusively(
            lock,
            `${isIntact(program)} || { ${check}; chmod 755 ${draft}; sync ${draft}; mv ${draft} ${program}; rm -f ${program}.sha256; }
            ${noteChecksumScript(program)}`,
        ),
    );
}

/** One write of the whole would show no progress. */
function* chunksOf(bytes: Buffer): Generator<Buffer> {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) yield bytes.subarray(start, start + CHUNK_BYTES);
}
