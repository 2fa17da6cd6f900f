import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { reservePorts } from "../../drivers/local/ports";
import type { KeyPair } from "../../etcd/pki/pki";
import { createLeaf } from "../../etcd/pki/x509";
import { hex, withClient } from "./clients/client";
import { openSslCa } from "./openssl";
import { scratchFolder, type Cleanup } from "./system/scratch";
import { until } from "./system/waiting";

export interface HandMadeMember {
    name: string;
    clientUrl: string;
    peerUrl: string;
    /** A port that is reserved for it, and on which nothing listens. */
    sparePort: number;
}

/** etcd's flags, without their dashes. Undefined takes a flag away. */
export type Flags = Record<string, string | number | boolean | undefined>;
/** The same for every member, or each one's own. */
type FlagsOf = Flags | ((member: HandMadeMember, all: HandMadeMember[]) => Flags);

/** Members that were started by hand, as kubeadm does it: one RSA CA for all, flags, and etcd's defaults. */
export async function handMadeCluster(
    context: Cleanup,
    version = "3.5.36",
    settings: FlagsOf = {},
    { size = 3, tls = true, ca: given = undefined as KeyPair | undefined } = {},
) {
    const folder = scratchFolder(context);
    const ca = given ?? openSslCa(folder, "etcd-ca", { kind: tls ? "rsa" : "ec" });
    const { leaf, pem, trusted } = await tlsFilesOf(folder, ca);
    const members = await Promise.all(
        ["infra0", "Node One", "ip-10-0-0-1.internal"].slice(0, size).map(async (name): Promise<HandMadeMember> => {
            const { ports } = await reservePorts("127.0.0.1", "hand-made");
            const url = (port: number) => `${tls ? "https" : "http"}://127.0.0.1:${port}`;
            return { name, clientUrl: url(ports.client), peerUrl: url(ports.peer), sparePort: ports.metrics };
        }),
    );
    const start = (member: HandMadeMember, changes: FlagsOf) => {
        const { name, clientUrl, peerUrl } = member;
        const flags: Flags = {
            name,
            "data-dir": join(folder, name),
            "initial-cluster": members.map((member) => `${member.name}=${member.peerUrl}`).join(),
            ...{ "listen-client-urls": clientUrl, "advertise-client-urls": clientUrl },
            ...{ "listen-peer-urls": peerUrl, "initial-advertise-peer-urls": peerUrl },
            ...(tls && { "cert-file": pem, "key-file": pem, "trusted-ca-file": trusted, "client-cert-auth": true }),
            ...(tls && { "peer-cert-file": pem, "peer-key-file": pem, "peer-trusted-ca-file": trusted }),
            ...(typeof changes === "function" ? changes(member, members) : changes),
        };
        return spawn(
            join(process.env.PULUMI_ETCD_TOOLS!, `etcd-${version}`, "etcd"),
            Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`)),
            { stdio: "ignore", env: { GOMAXPROCS: "1" } },
        );
    };
    const processes = members.map((member) => start(member, settings));
    const runs = (index: number) => processes[index].exitCode === null && processes[index].signalCode === null;
    const stop = async (index: number) => {
        if (!runs(index)) return;
        processes[index].kill("SIGKILL");
        await once(processes[index], "exit");
    };
    context.onTestFinished(async () => void (await Promise.all(members.map((_, index) => stop(index)))));

    const login = tls ? { caCert: ca.cert, clientCert: leaf.cert, clientKey: leaf.key } : {};
    const endpoints = members.map(({ clientUrl }) => clientUrl);
    const write = (url: string) =>
        withClient(url, login, (etcd) => etcd.put("theirs").value("v").exec()).catch(() => undefined);
    const [answer] = await Promise.all(endpoints.map((url) => until("it serves", () => write(url))));
    const running = () => members.filter((_, index) => runs(index)).length;
    /** Starts a member again on its data, with these flags in place of `settings`. */
    const restart = async (index: number, flags = settings) => {
        await stop(index);
        processes[index] = start(members[index], flags);
        await until("it serves", () => write(endpoints[index]));
    };
    const clusterId = hex(answer!.header.cluster_id);
    return { ca, login, members, endpoints, clusterId, processes, running, stop, restart };
}

export type HandMade = Awaited<ReturnType<typeof handMadeCluster>>;

/** One certificate for all uses, in a file with its key, and the CA's file. */
export async function tlsFilesOf(folder: string, ca: KeyPair) {
    const usages = ["serverAuth" as const, "clientAuth" as const];
    const leaf = await createLeaf(ca, {
        name: "theirs",
        usages,
        hosts: ["localhost", "127.0.0.1"],
        lifetimeMs: 3600_000,
    });
    const [pem, trusted] = [join(folder, "leaf.pem"), join(folder, "trusted.crt")];
    writeFileSync(pem, leaf.cert + leaf.key);
    writeFileSync(trusted, ca.cert);
    return { leaf, pem, trusted };
}
