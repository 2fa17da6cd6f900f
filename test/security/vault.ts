// The real Vault, in dev mode on loopback, set up by the commands of docs/certificates.md.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, connect, type Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { codeUnder } from "../support/docs";
import { freePorts } from "../support/ports";
import { scratchFolder, type Cleanup } from "../support/system/scratch";
import { until } from "../support/system/waiting";
import { listen } from "../support/clients/listen";

export async function startVault(context: Cleanup) {
    const [port] = await freePorts(1);
    const folder = scratchFolder(context);
    const env = {
        PATH: `${join(process.env.PULUMI_ETCD_TOOLS!, "vault")}:${process.env.PATH}`,
        HOME: folder,
        VAULT_ADDR: `http://127.0.0.1:${port}`,
        VAULT_TOKEN: "marker-root-token",
    };
    // Vault would otherwise take the next port for its peers.
    const config = join(folder, "vault.hcl");
    writeFileSync(config, "disable_clustering = true\n");
    const flags = [
        `-dev-listen-address=127.0.0.1:${port}`,
        `-dev-root-token-id=${env.VAULT_TOKEN}`,
        `-config=${config}`,
    ];
    const server = spawn("vault", ["server", "-dev", "-dev-no-store-token", ...flags], { env, stdio: "ignore" });
    const ended = once(server, "exit");
    context.onTestFinished(async () => void (server.kill("SIGKILL"), await ended));
    const sh = async (script: string) => (await promisify(execFile)("sh", ["-ec", script], { env })).stdout.trim();
    await until("Vault serves", () => sh("vault secrets list").catch(() => ""), 60_000, 500);
    await sh(codeUnder("docs/certificates.md", "Vault", "sh")[0]);
    const token = await sh("vault token create -policy=etcd-signing -field=token");

    // Dev mode keeps nothing through a restart, so a TCP relay fakes an outage by resetting connections.
    const vault = { address: "", token, sh, isDown: false };
    const door = createServer((socket: Socket) => {
        if (vault.isDown) return void socket.resetAndDestroy();
        const inner = connect(port, "127.0.0.1");
        for (const end of [socket, inner]) end.on("error", () => [socket, inner].forEach((each) => each.destroy()));
        socket.pipe(inner).pipe(socket);
    });
    vault.address = `http://127.0.0.1:${await listen(context, door)}`;
    return vault;
}
