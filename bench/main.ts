// `npm run bench`. docs/internals/benchmarks.md gives the method. BENCH_ROUNDS sets how often each figure is taken.
import { cpus } from "node:os";
import { DEFAULT_VERSION } from "../etcd/releases/versions";
import { benchBackups } from "./parts/backups";
import { benchCredentials } from "./parts/credentials";
import { benchImport } from "./parts/import";
import { benchKeeper } from "./parts/keeper";
import { benchLocal } from "./parts/local";
import { benchMany } from "./parts/many";
import { benchPlugin } from "./parts/plugin";
import { benchPods } from "./parts/pods";
import { benchPreview } from "./parts/preview";
import { benchSnapshots } from "./parts/snapshots";
import { benchStatus } from "./parts/status";
import { benchTurns } from "./parts/turns";
import { benchUpgrade } from "./parts/upgrade";
import { benchWhole } from "./parts/whole";
import { ROUNDS } from "./support/report";

const PARTS: Record<string, () => unknown> = {
    local: benchLocal,
    whole: benchWhole,
    preview: benchPreview,
    import: benchImport,
    many: benchMany,
    credentials: benchCredentials,
    upgrade: benchUpgrade,
    snapshots: benchSnapshots,
    status: benchStatus,
    backups: benchBackups,
    plugin: benchPlugin,
    keeper: benchKeeper,
    pods: benchPods,
    kubernetes: benchTurns.bind(undefined, "kubernetes"),
    vms: benchTurns.bind(undefined, "vms"),
};

async function main(): Promise<void> {
    const all = Object.keys(PARTS);
    const parts = process.argv.length > 2 ? process.argv.slice(2) : all;
    if (!parts.every((part) => all.includes(part))) throw new Error(`Usage: npm run bench [${all.join("] [")}]`);
    console.log(
        `etcd ${DEFAULT_VERSION} with TLS, Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model ?? ""}`,
    );
    console.log(`Medians of ${ROUNDS} rounds, with their ranges.\n`);
    for (const part of parts) await PARTS[part]?.();
}

void main();
