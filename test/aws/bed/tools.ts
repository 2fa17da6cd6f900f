// The programs that `tools/install aws` provides, and an environment that leads them to loopback only.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Cleanup } from "../../support/system/scratch";

const link = join(process.env.PULUMI_ETCD_TOOLS!, "aws");
if (!existsSync(link)) throw new Error("Terraform and moto are not installed. Use `npm run test:aws`.");
export const TOOLS = realpathSync(link);

export const REGION = "eu-west-1";
/** moto's default. */
export const ACCOUNT = "123456789012";

/** Nothing is inherited but the PATH. Whatever ignores the endpoint meets the relay as its proxy. */
export function environment(folder: string, relayUrl: string) {
    return {
        PATH: `${join(TOOLS, "bin")}:${process.env.PATH}`,
        HOME: folder,
        AWS_ENDPOINT_URL: relayUrl,
        AWS_REGION: REGION,
        AWS_ACCESS_KEY_ID: "made-up",
        AWS_SECRET_ACCESS_KEY: "made-up",
        AWS_EC2_METADATA_DISABLED: "true",
        CHECKPOINT_DISABLE: "1",
        HTTP_PROXY: relayUrl,
        HTTPS_PROXY: relayUrl,
        NO_PROXY: "127.0.0.1",
    };
}

/** Starts a server, and returns what `ready` captures from its output. */
export function startServer(context: Cleanup, [program, ...args]: string[], env: NodeJS.ProcessEnv, ready: RegExp) {
    const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
    const ended = once(child, "close");
    context.onTestFinished(async () => void (child.kill("SIGKILL"), await ended));
    return new Promise<string>((resolve, reject) => {
        let printed: string | undefined = "";
        for (const stream of [child.stdout, child.stderr])
            stream.on("data", (chunk) => {
                const found = printed === undefined ? null : ready.exec((printed += chunk));
                if (!found) return;
                printed = undefined;
                resolve(found[1]);
            });
        ended.then(() => reject(new Error(`${program} has ended:\n${printed}`)), reject);
    });
}
