// The nodes of a stack, as seen from outside the package.
import type { Etcd3 } from "etcd3";
import { hasCode } from "../../../base/errors";
import { hex, memberList, withClient, type Credentials } from "../../support/clients/client";

/** Undefined if what it reads has been deleted, or its disk has lost power. */
export function ifPresent<Result>(read: () => Result): Result | undefined {
    try {
        return read();
    } catch (error) {
        if (hasCode(error, "ENOENT", "ESRCH", "EIO")) return undefined;
        throw error;
    }
}

export abstract class Node {
    /** As the package's actions name it. */
    abstract readonly id: string;
    abstract readonly clientUrl: string;
    abstract readonly peerUrl: string;
    abstract readonly pid: number | undefined;
    /** Its own, or a restored copy that is about to become its own. */
    protected abstract readonly hasData: boolean;

    /** With SIGKILL. Returns once the process has ended. */
    abstract kill(): Promise<void>;
    /** Kills it, and deletes its data. */
    abstract wipe(): Promise<void>;
    protected abstract tlsFile(name: string): string;
    protected abstract readTicket(): string | undefined;

    /** The package may erase the node at any moment, so there is no look before the read. */
    protected get ticket(): string | undefined {
        return ifPresent(() => this.readTicket());
    }

    get hasTicket() {
        return this.ticket !== undefined;
    }

    /** Judged by its files, for when there is no quorum to ask. */
    get isMember() {
        return this.hasData && this.ticket?.includes('"removed"') === false;
    }

    knowsOf(claimant: string) {
        return this.ticket?.includes(claimant) ?? false;
    }

    /** How many restores have led to its cluster. */
    get generation() {
        return /"lineage": \[([^\]]*)/.exec(this.ticket ?? "")?.[1].match(/restore:/g)?.length ?? 0;
    }

    /** Its own certificate, which works before a stack has outputs, and in any phase of a rotation. */
    get login(): Credentials {
        const pem = this.tlsFile("server.pem");
        return { caCert: this.tlsFile("client-ca.crt"), clientCert: pem, clientKey: pem };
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

type HasNodes = { nodes(): Node[] };

/** The members of the latest cluster, judged by their files. */
export function holdersOf(bed: HasNodes) {
    const members = bed.nodes().filter(({ isMember }) => isMember);
    const latest = Math.max(...members.map(({ generation }) => generation));
    return members.filter(({ generation }) => generation === latest);
}

/** Undefined without a quorum. The `impaired` would not answer. */
export async function membershipOf(bed: HasNodes, impaired: Node[] = []) {
    const nodes = bed.nodes();
    const answers = nodes
        .filter((node) => impaired.every(({ id }) => id !== node.id) && node.pid)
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
