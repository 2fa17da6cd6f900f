// What the preview says of a setting is what real etcd does with it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { foundingConfig } from "../../../etcd/config/config";
import { withDefaults } from "../../../etcd/config/defaults";
import { parseSettings, type Settings } from "../../../etcd/config/settings";
import { freePorts } from "../../support/ports";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";
import { FATAL, HARMLESS } from "../../support/checks/setting-cases";

/** Starts a lone member with TLS for its clients. Returns its log once it serves or has exited. */
async function startWith(context: Cleanup, version: string, settings: Settings) {
    const folder = scratchFolder(context);
    const [client, peer, metrics] = (await freePorts(3)).map((port) => `127.0.0.1:${port}`);
    const layout = { dataDir: join(folder, "data"), tlsDir: folder, listen: { client, peer, metrics } };
    const urls = { peerUrl: `http://${peer}`, clientUrl: `https://${client}` };
    const quick = { "heartbeat-interval": 10, "election-timeout": 50, "unsafe-no-fsync": true };
    const member = { name: "a", ...urls, layout, tls: false, version, settings: { ...quick, ...settings } };
    const tls = { "listen-client-urls": urls.clientUrl, "client-transport-security": { "auto-tls": true } };
    const file = join(folder, "etcd.json");
    writeFileSync(file, JSON.stringify({ ...foundingConfig(member, "token"), ...tls }));

    const program = join(process.env.PULUMI_ETCD_TOOLS!, `etcd-${version}`, "etcd");
    const child = spawn(program, ["--config-file", file], { stdio: ["ignore", "ignore", "pipe"], env: {} });
    let log = "";
    const serving = new Promise<boolean>((resolve) =>
        child.stderr.on("data", (chunk) => (log += chunk).includes("serving client traffic") && resolve(true)),
    );
    const serves = await Promise.race([serving, once(child, "close").then(() => false)]);
    return { serves, log };
}

test.for(HARMLESS)("etcd %s serves with the settings that the preview accepts", async ([version, given], context) => {
    const { serves, log } = await startWith(context, version, withDefaults(parseSettings(given, version), version));
    expect(serves, log).toBe(true);
});

test.for(FATAL)("etcd %s exits on %j, which the preview refuses", async ([version, settings], context) => {
    const { serves, log } = await startWith(context, version, settings as Settings);
    expect(serves).toBe(false);
    expect(log).not.toMatch(/address already in use/);
});
