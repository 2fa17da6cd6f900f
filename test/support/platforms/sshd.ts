import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { Session } from "../../../drivers/ssh/connection/session";
import { Pool } from "../../../drivers/pool";
import { makeKey } from "../../../tools/vms/machines";
import { scratchFolder, type Cleanup } from "../system/scratch";
import { listen } from "../clients/listen";

const SSHD = join(process.env.PULUMI_ETCD_TOOLS!, "sshd");

/** The command of an OpenSSH sshd that serves one connection on its standard streams, as the user of this process. */
function prepareSshd(context: Cleanup, moreConfig = "") {
    const folder = scratchFolder(context);
    const [host, key] = [makeKey(folder, "host"), makeKey(folder, "key")];
    const write = (name: string, text: string) => (writeFileSync(join(folder, name), text), join(folder, name));
    const { uid, gid } = userInfo();
    // As root, sshd needs this directory and a user of its own. nss_wrapper makes up the users.
    if (uid === 0) mkdirSync("/run/sshd", { recursive: true });
    const users = {
        LD_LIBRARY_PATH: join(SSHD, "lib"),
        LD_PRELOAD: "libnss_wrapper.so",
        NSS_WRAPPER_PASSWD: write(
            "passwd",
            `ops:x:${uid}:${gid}::${folder}:/bin/sh\nsshd:x:65534:65534::/:/bin/false\n`,
        ),
        NSS_WRAPPER_GROUP: write("group", `ops:x:${gid}:\n`),
    };
    const config = write(
        "config",
        `HostKey ${host.path}\nAuthorizedKeysFile ${key.path}.pub\nStrictModes no\n${moreConfig}\n`,
    );
    const variables = Object.entries(users).map(([name, value]) => `${name}=${value}`);
    const sshd = ["env", ...variables, join(SSHD, "sshd"), "-i", "-e", "-f", config];
    return { folder, host, key, sshd, write };
}

/** An sshd on a loopback port. */
export async function startSshd(context: Cleanup, moreConfig?: string) {
    const { host, key, sshd } = prepareSshd(context, moreConfig);
    const server = createServer((socket) => {
        const child = spawn(sshd[0], sshd.slice(1), { stdio: ["pipe", "pipe", "ignore"] });
        for (const stream of [socket, child.stdin]) stream.on("error", () => socket.destroy());
        socket.on("close", () => child.kill()).pipe(child.stdin);
        child.stdout.pipe(socket);
    });
    const port = await listen(context, server);
    return {
        address: "127.0.0.1",
        port,
        user: "ops",
        privateKey: key.privateKey,
        hostKey: readFileSync(`${host.path}.pub`, "utf8"),
    };
}

/** A session with an sshd that listens on no port. */
export function overSlowLink(context: Cleanup) {
    const [bytesPerSecond, roundTripMs] = [100_000, 250];
    const { folder, key, sshd, write } = prepareSshd(context);
    const link = [join(import.meta.dirname, "slow-link.cjs"), bytesPerSecond, roundTripMs, join(folder, "cut")];
    const proxyCommand = [process.execPath, ...link.map(String), ...sshd];

    const pool = new Pool();
    context.onTestFinished(() => pool.close());
    const login = { address: "127.0.0.1", port: 22, user: "ops", sudo: false, privateKey: key.privateKey };
    return { folder, session: new Session({ ...login, proxyCommand }, pool), cut: () => write("cut", "") };
}
