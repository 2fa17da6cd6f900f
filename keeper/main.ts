// The entry point of the bundles that a Keeper installs. Its last argument is the file of its kit.
import { readFileSync } from "node:fs";
import { setDefaultHighWaterMark } from "node:stream";
import { Connections } from "../drivers/connections";
import type { Credentials, Driver } from "../drivers/driver";
import type { KeeperKit } from "../spec/keeper-kit";
import type { NodeSpec } from "../spec/node-spec";
import { keep } from "./keeper";

/** Time to give up the lock, and to save the last changes. A step that takes longer is safe to cut short. */
const EXIT_GRACE_MS = 3000;

/** A keeper changes no endpoint, so it takes an instance for a plain machine, and needs no login to AWS. */
class OwnConnections extends Connections {
    override loadDriver(node: NodeSpec, credentials?: Credentials): Promise<Driver> {
        return super.loadDriver(node.driver === "ec2" ? { ...node, driver: "ssh" } : node, credentials);
    }
}

// grpc-js would read 16 messages ahead, and a watch's take 2 MB each.
setDefaultHighWaterMark(true, 2);

const stopping = new AbortController();
for (const signal of ["SIGTERM", "SIGINT"]) {
    process.once(signal, () => {
        stopping.abort();
        setTimeout(() => process.exit(), EXIT_GRACE_MS);
    });
}
// A full disk must not end the keeper that could cure it.
process.stdout.on("error", () => undefined);

const kit = JSON.parse(readFileSync(process.argv.at(-1) ?? "", "utf8")) as KeeperKit;
Object.assign(process.env, kit.env);

void keep(kit, {
    connect: () => new OwnConnections(),
    write: (line) => process.stdout.write(`${line}\n`),
    signal: stopping.signal,
}).then(() => process.exit());
