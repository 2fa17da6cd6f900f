// The nodes of a stack, as seen from outside the package.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Etcd3 } from "etcd3";
import { hex, memberList, withClient } from "../../support/clients/client";
import { etcdPidsUnder } from "../../support/scratch";
import type { Operator } from "../operators/operator";

export class Node {
    readonly id: string;
    readonly port: number;
    readonly clientUrl: string;
    readonly peerUrl: string;

    constructor(readonly folder: string) {
        this.id = basename(folder);
        this.port = Number(this.id.split("-").at(-1));
        [this.clientUrl, this.peerUrl] = [0, 1].map((offset) => `https://127.0.0.1:${this.port + offset}`);
    }

    get pid(): number | undefined {
        return etcdPidsUnder(this.folder)[0];
    }

    get hasTicket() {
        return existsSync(join(this.folder, "etcd.json"));
    }

    /** Judged by its files, for when there is no quorum to ask. */
    get isMember() {
        const hasData = ["data", "data.seed"].some((name) => existsSync(join(this.folder, name)));
        return hasData && this.hasTicket && !readFileSync(join(this.folder, "etcd.json"), "utf8").includes('"removed"');
    }

    /** How many restores have led to its cluster. */
    get generation() {
        const ticket = readFileSync(join(this.folder, "etcd.json"), "utf8");
        return /"lineage": \[([^\]]*)/.exec(ticket)?.[1].match(/restore:/g)?.length ?? 0;
    }

    /** Its own certificate, which works before a stack has outputs, and in any phase of a rotation. */
    get login() {
        const [caCert, pem] = ["client-ca.crt", "server.pem"].map((name) =>
            readFileSync(join(this.folder, "tls", name), "utf8"),
        );
        return { caCert, clientCert: pem, clientKey: pem };
    }

    /** etcd answers no client until it has joined its cluster. */
    async answers() {
        if (!this.pid) return false;
        return this.ask((etcd) => etcd.maintenance.status()).then(Boolean, () => false);
    }

    async ask<Result>(use: (client: Etcd3) => PromiseLike<Result>) {
        return withClient(this.clientUrl, this.login, use);
    }
}

const list = (folder: string) => readdirSync(folder).map((name) => join(folder, name));

export const nodesOf = ({ nodesFolder }: Operator) =>
    list(nodesFolder)
        .flatMap(list)
        .filter((folder) => !folder.endsWith("/last-snapshots"))
        .sort()
        .map((folder) => new Node(folder));

/** The members of the latest cluster, judged by their files. */
export function holdersOf(operator: Operator) {
    const members = nodesOf(operator).filter(({ isMember }) => isMember);
    const latest = Math.max(...members.map(({ generation }) => generation));
    return members.filter(({ generation }) => generation === latest);
}

/** Undefined without a quorum. `impaired` would not answer. */
export async function membershipOf(operator: Operator, impaired?: Node) {
    const nodes = nodesOf(operator);
    const answers = nodes
        .filter((node) => node.id !== impaired?.id && node.pid)
        .map((node) =>
            node.ask(async (etcd) => ({ members: await memberList(etcd), status: await etcd.maintenance.status() })),
        );
    const answer = await Promise.any(answers).catch(() => undefined);
    if (!answer) return undefined;
    const members = answer.members.map((member) => ({
        ...member,
        node: nodes.find(({ peerUrl }) => peerUrl === member.peerUrl),
    }));
    return {
        voters: members.filter(({ isLearner }) => !isLearner),
        learners: members.filter(({ isLearner }) => isLearner),
        leader: members.find(({ id }) => id === hex(answer.status.leader))?.node,
    };
}
