import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LocalDriver } from "../../drivers/local/driver";
import { EtcdProcess } from "../../drivers/local/etcd-process";
import { reservePorts } from "../../drivers/local/ports";
import type { NodeSpec } from "../../spec/node-spec";

const HOST = "127.0.0.1";
/** etcd takes no change until its voters have been connected for 5 s. Each timing starts from a settled cluster. */
export const SETTLE_MS = 5500;

/** Runs `use` in a folder that then goes, with every etcd that runs from it. */
export async function inWorkspace<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "etcd-bench-")));
    process.env.XDG_STATE_HOME = join(folder, "state");
    try {
        return await use(folder);
    } finally {
        for (const place of readdirSync(folder).filter((name) => name.startsWith("nodes"))) {
            for (const node of readdirSync(join(folder, place))) {
                await new EtcdProcess(join(folder, place, node, "etcd.json")).kill();
            }
        }
        rmSync(folder, { recursive: true, force: true });
    }
}

export function declareNodes(workspace: string, count: number): Promise<NodeSpec[]> {
    const declare = async (): Promise<NodeSpec> => {
        const { ports } = await reservePorts(HOST, "bench");
        const id = `n${ports.client}`;
        const urls = { peerUrl: `https://${HOST}:${ports.peer}`, clientUrl: `https://${HOST}:${ports.client}` };
        return {
            id,
            name: id,
            ...urls,
            driver: "local",
            options: { folder: join(workspace, "nodes", id), host: HOST, ports },
        };
    };
    return Promise.all(Array.from({ length: count }, declare));
}

export function driverOf(folder: string): LocalDriver {
    const config = JSON.parse(readFileSync(join(folder, "etcd.json"), "utf8")) as Record<string, string>;
    const port = (role: string): number => Number(new URL(config[`listen-${role}-urls`] ?? "").port);
    const ports = { client: port("client"), peer: port("peer"), metrics: port("metrics") };
    return new LocalDriver({ folder, host: HOST, ports });
}
