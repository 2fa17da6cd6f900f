// Briefly runs etcd on a restored data folder, on this machine. It has a CA of its own, so no client can reach it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { Admin } from "../client/admin";
import { createAuthority, createLeafFiles, type NamedNode } from "../pki/certificates";
import { sealedConfig, trustFiles } from "../config/config";
import { summarizeLog } from "../log";
import { etcdProgram, thisMachine } from "../releases/programs";

export interface PrivateMember extends NamedNode {
    version: string;
    mirror?: string;
}

const DEADLINE_MS = 60 * 60_000;
const ANY_PORT = "127.0.0.1:0";
/** Runs etcd with a watcher that kills it when its stdin closes. That happens even if this process is killed. */
const TIED_TO_US = 'exec 3<&0; (read _ <&3; kill $$) >/dev/null 2>&1 & exec "$0" "$@"';

/** The member's other files are written beside `dataDir`. Returns once etcd has exited. */
export async function withPrivateMember(
    dataDir: string,
    member: PrivateMember,
    use: (admin: Admin) => Promise<void>,
): Promise<void> {
    const folder = dirname(dataDir);
    const pki = { authorities: [await createAuthority("private")] };
    const layout = { dataDir, tlsDir: folder, listen: { client: ANY_PORT, peer: ANY_PORT, metrics: ANY_PORT } };
    const settings = { "enable-grpc-gateway": false, "quota-backend-bytes": -1 };
    const files = {
        ...trustFiles(pki),
        ...(await createLeafFiles(pki, member)).files,
        "etcd.json": JSON.stringify(sealedConfig({ ...member, layout, tls: true, settings })),
    };
    for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text, { mode: 0o600 });

    const program = await etcdProgram(member.version, thisMachine(), member.mirror);
    const etcd = spawn("/bin/sh", ["-c", TIED_TO_US, program, "--config-file", join(folder, "etcd.json")], {
        env: {},
        stdio: ["pipe", "ignore", "pipe"],
        timeout: DEADLINE_MS,
        killSignal: "SIGKILL",
    });
    const ended = once(etcd, "exit");
    try {
        const admin = new Admin(await addressIn(etcd.stderr), { pki });
        await use(admin).finally(() => {
            admin.close();
        });
    } finally {
        etcd.stdin.destroy();
        etcd.stderr.resume();
        await ended;
    }
}

/** The kernel picks the port, and etcd logs it once it serves. */
function addressIn(log: Readable): Promise<string> {
    let tail: string[] = [];
    return new Promise((resolve, reject) => {
        createInterface(log)
            .on("line", (line) => {
                const address = /"serving client traffic securely".*"address":"([^"]+)"/.exec(line)?.[1];
                if (address) resolve(address);
                tail = [...tail.slice(-50), line];
            })
            .on("close", () => {
                reject(new Error(`etcd does not start on it: ${summarizeLog(tail.join("\n")).at(-1) ?? ""}`));
            });
    });
}
