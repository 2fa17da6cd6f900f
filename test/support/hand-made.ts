import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { reservePorts } from "../../drivers/local/ports";
import { createLeaf } from "../../etcd/pki/x509";
import { hex, withClient } from "./clients/client";
import { openSslCa } from "./openssl";
import { scratchFolder, until, type Cleanup } from "./scratch";

/** Three members that were started by hand, as kubeadm does it: one RSA CA for all, flags, and etcd's defaults. */
export async function handMadeCluster(context: Cleanup, version = "3.5.36", settings = {}) {
    const folder = scratchFolder(context);
    const ca = openSslCa(folder, "etcd-ca", { kind: "rsa" });
    const usages = ["serverAuth" as const, "clientAuth" as const];
    const leaf = await createLeaf(ca, {
        name: "theirs",
        usages,
        hosts: ["localhost", "127.0.0.1"],
        lifetimeMs: 3600_000,
    });
    const pem = join(folder, "leaf.pem");
    writeFileSync(pem, leaf.cert + leaf.key);
    const members = await Promise.all(
        ["infra0", "Node One", "ip-10-0-0-1.internal"].map(async (name) => {
            const { ports } = await reservePorts("127.0.0.1", "hand-made");
            return { name, clientUrl: `https://127.0.0.1:${ports.client}`, peerUrl: `https://127.0.0.1:${ports.peer}` };
        }),
    );
    const processes = members.map(({ name, clientUrl, peerUrl }) => {
        const flags = {
            ...settings,
            name,
            "data-dir": join(folder, name),
            "initial-cluster": members.map((member) => `${member.name}=${member.peerUrl}`).join(),
            ...{ "listen-client-urls": clientUrl, "advertise-client-urls": clientUrl },
            ...{ "listen-peer-urls": peerUrl, "initial-advertise-peer-urls": peerUrl },
            ...{
                "cert-file": pem,
                "key-file": pem,
                "trusted-ca-file": join(folder, "etcd-ca.crt"),
                "client-cert-auth": true,
            },
            ...{ "peer-cert-file": pem, "peer-key-file": pem, "peer-trusted-ca-file": join(folder, "etcd-ca.crt") },
        };
        const program = join(process.env.PULUMI_ETCD_TOOLS!, `etcd-${version}`, "etcd");
        return spawn(
            program,
            Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
            { stdio: "ignore", env: {} },
        );
    });
    context.onTestFinished(() => processes.forEach((child) => child.kill("SIGKILL")));

    const login = { caCert: ca.cert, clientCert: leaf.cert, clientKey: leaf.key };
    const endpoints = members.map(({ clientUrl }) => clientUrl);
    const write = (url: string) =>
        withClient(url, login, (etcd) => etcd.put("theirs").value("v").exec()).catch(() => undefined);
    const [answer] = await Promise.all(endpoints.map((url) => until("it serves", () => write(url))));
    const running = () =>
        processes.filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null).length;
    return { ca, login, members, endpoints, clusterId: hex(answer!.header.cluster_id), processes, running };
}
