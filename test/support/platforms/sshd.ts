import { mkdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { Session } from "../../../drivers/ssh/connection/session";
import { Pool } from "../../../drivers/pool";
import { makeKey } from "../../../tools/vms/machines";
import { scratchFolder, type Cleanup } from "../scratch";

const SSHD = join(process.env.PULUMI_ETCD_TOOLS!, "sshd");

/** A session with OpenSSH's sshd, which listens on no port, and runs commands as the user of this process. */
export function overSlowLink(context: Cleanup, bytesPerSecond = 100_000, roundTripMs = 250) {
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
    const config = write("config", `HostKey ${host.path}\nAuthorizedKeysFile ${key.path}.pub\nStrictModes no\n`);
    const link = [join(import.meta.dirname, "slow-link.cjs"), bytesPerSecond, roundTripMs, join(folder, "cut")];
    const variables = Object.entries(users).map(([name, value]) => `${name}=${value}`);
    const sshd = ["env", ...variables, join(SSHD, "sshd"), "-i", "-e", "-f", config];
    const proxyCommand = [process.execPath, ...link.map(String), ...sshd];

    const pool = new Pool();
    context.onTestFinished(() => pool.close());
    const login = { address: "127.0.0.1", port: 22, user: "ops", sudo: false, privateKey: key.privateKey };
    return { folder, session: new Session({ ...login, proxyCommand }, pool), cut: () => write("cut", "") };
}
