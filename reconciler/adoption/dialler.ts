// Asks who answers at a URL of a cluster that something else built.
import { hostOf } from "../../base/addresses";
import { wayTo, type Way } from "../../drivers/adopted/route";
import type { Pool } from "../../drivers/pool";
import { Admin, type MemberStatus } from "../../etcd/client/admin";
import type { Fault } from "../../planner/observed";
import type { Identity } from "../../spec/spec";
import { faultOf } from "../observe/faults";

/** A balancer that picks one of three members at random sends this many to the same one about once in 2,000 tries. */
const CONNECTIONS_TO_COMPARE = 8;

export interface Answer {
    url: string;
    /** Where this machine reaches that URL. */
    address: string;
    admin: Admin;
    status: MemberStatus;
}
export interface Failure {
    url: string;
    fault: Fault;
}

export class Dialler {
    private readonly replies = new Map<string, Promise<Answer | Failure>>();
    private readonly behind = new Map<string, Promise<string[]>>();
    private readonly admins: Admin[] = [];
    private isClosed = false;

    private constructor(
        private readonly identity: Identity,
        private readonly pool: Pool,
    ) {}

    /** Runs `use`, and then closes every connection. */
    static async with<Result>(
        identity: Identity,
        pool: Pool,
        use: (dialler: Dialler) => Promise<Result>,
    ): Promise<Result> {
        const dialler = new Dialler(identity, pool);
        try {
            return await use(dialler);
        } finally {
            dialler.isClosed = true;
            for (const admin of dialler.admins) admin.close();
        }
    }

    /** Members may also advertise Unix sockets, and plain HTTP beside TLS. We use neither. */
    hasOurScheme(url: string): boolean {
        return url.toLowerCase().startsWith(`${this.scheme}://`);
    }

    get scheme(): string {
        return this.identity.pki ? "https" : "http";
    }

    /** Each URL is asked once. */
    ask(url: string): Promise<Answer | Failure> {
        return remembered(this.replies, url, () => this.dial(url));
    }

    /** The ids of the members that new connections reach. More than one shows a load balancer. */
    membersBehind(url: string): Promise<string[]> {
        return remembered(this.behind, url, async () => {
            const more = Array.from({ length: CONNECTIONS_TO_COMPARE - 1 }, () => this.dial(url));
            const replies = await Promise.all([this.ask(url), ...more]);
            return [...new Set(replies.flatMap((reply) => ("status" in reply ? reply.status.memberId : [])))];
        });
    }

    private async dial(url: string): Promise<Answer | Failure> {
        let way: Way | undefined;
        try {
            way = await wayTo(url, this.identity.adopted?.through, this.pool);
            const address = await way.address;
            // A URL may still be tried after a better one has answered.
            if (this.isClosed) throw new Error("the search has ended");
            const admin = new Admin(address, this.identity, hostOf(url));
            this.admins.push(admin);
            return { url, address, admin, status: await admin.status() };
        } catch (error) {
            return { url, fault: faultOf(way?.failure ?? error) };
        }
    }
}

function remembered<Value>(all: Map<string, Value>, key: string, create: () => Value): Value {
    const value = all.get(key) ?? create();
    all.set(key, value);
    return value;
}
