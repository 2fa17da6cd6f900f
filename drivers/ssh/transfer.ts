// Carries databases to and from a machine.
import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { packDataFolder } from "../tarball";
import { dropOtherSeedsScript, seedOf } from "./data";
import type { Paths } from "./paths";
import { hasCode } from "../../base/errors";
import { quote } from "../../base/quote";
import { exclusively, requireMounted, writeFile } from "./scripts";
import { STALL_MS, type Session } from "./connection/session";

export async function plant(session: Session, paths: Paths, homes: string[], folder: string): Promise<void> {
    const { path } = await packDataFolder(folder);
    const [seed, draft] = [seedOf(paths), quote(`${paths.data}.draft`)];
    const script = `trap ${quote(`rm -rf ${draft}`)} EXIT; ${dropOtherSeedsScript(paths, homes)}
        rm -rf ${seed} ${draft}; mkdir -m 700 ${draft}
        tar -xzf - -C ${draft}; chown -R ${paths.name}:${paths.name} ${draft}; sync -f ${draft}; mv ${draft} ${seed}`;
    const command = await asCommand(session, paths, script);
    await session.apart((own) => own.pipe(command, () => createReadStream(path), STALL_MS));
}

/** The script `first` runs in the same command as the copy, so no reboot can come between them. */
export async function fetchDatabase(
    session: Session,
    paths: Paths,
    destination: string,
    first: string,
): Promise<string> {
    const file = quote(paths.database);
    await session.run(`head -c 1 ${file} >/dev/null`);
    // A login script may print on stdout, so a line of ours marks the start.
    const command = await asCommand(session, paths, `${first}\necho ${BEGIN}; gzip -1 <${file}`);
    let said = "";
    await session
        .apart(async (own) => {
            const channel = await own.start(command, STALL_MS);
            channel.stderr.setEncoding("utf8").on("data", (text: string) => (said += text));
            channel.end();
            await pipeline(afterMark(own.moving(channel)), createGunzip(), createWriteStream(destination));
        })
        .catch((error: unknown) => {
            if (!hasCode(error, "Z_BUF_ERROR")) throw error;
            const fact = "the transfer over SSH ended before the whole database had arrived";
            throw new Error(said ? `${fact}: ${said.trim()}` : fact, { cause: error });
        });
    return destination;
}

const BEGIN = "pulumi-etcd-cluster-database";

async function* afterMark(output: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let head: Buffer | undefined = Buffer.alloc(0);
    for await (const chunk of output) {
        if (!head) {
            yield chunk;
            continue;
        }
        head = Buffer.concat([head, chunk]);
        const at: number = head.indexOf(`${BEGIN}\n`);
        if (at < 0) continue;
        yield head.subarray(at + BEGIN.length + 1);
        head = undefined;
    }
}

/** Puts the script in a file, because stdin carries the data and a command line must contain no text from the user. */
async function asCommand(session: Session, paths: Paths, script: string): Promise<string> {
    const file = `${paths.settings}/transfer.sh`;
    await session.run(
        writeFile(file, `set -e\n${exclusively(paths, `${requireMounted(paths)}\n${script}`)}\n`, { mode: "600" }),
    );
    return `sh ${file}`;
}
