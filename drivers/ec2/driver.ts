import { messageOf } from "../../base/errors";
import type { Json, NodeSpec } from "../../spec/node-spec";
import { Curable, curesOf, Refused } from "../errors";
import type { Driver, NodeState } from "../driver";
import type { Pool } from "../pool";
import type { SshLogin } from "../ssh/connection/login";
import { SshDriver, type SshOptions } from "../ssh/driver";
import { Aws } from "./api";
import { jointListing, recordListing, targetListing, type EndpointOptions, type Listing } from "./listing";

export type Ec2Options = SshOptions & {
    endpoint?: EndpointOptions;
    /** The load balancer of a stack from which the cluster was reclaimed. Clients may still use it. */
    formerTargetGroupArn?: string;
};

/** How often to poll AWS while a listing is changing. */
const LISTING_POLL_MS = 2000;

export function createDriver(node: NodeSpec, credentials: Json | undefined, pool: Pool): Driver {
    if (!credentials) throw new Error("the stack has no SSH login for it");
    return new Ec2Driver(node, credentials as SshLogin, pool);
}

/** The SSH driver, which also lists its node behind the endpoint. */
class Ec2Driver extends SshDriver {
    private readonly listing: Listing | undefined;
    private known: { listed: boolean; inService: boolean; until: number } | undefined;

    constructor(node: NodeSpec, login: SshLogin, pool: Pool) {
        super(node, login, pool);
        const { endpoint, formerTargetGroupArn, ports } = node.options as Ec2Options;
        const address = new URL(node.clientUrl).hostname;
        const aws = new Aws(pool, login.environment);
        if (!endpoint) this.listing = undefined;
        else if ("zoneId" in endpoint) this.listing = recordListing(aws, endpoint, address);
        else this.listing = targetListing(aws, endpoint.targetGroupArn, address, ports.client);
        if (formerTargetGroupArn)
            this.listing = jointListing(this.listing, targetListing(aws, formerTargetGroupArn, address, ports.client));
    }

    override async inspect(): Promise<NodeState> {
        const inspecting = super.inspect().catch((error: unknown) => {
            const Failure = error instanceof Refused ? Refused : Curable;
            throw new Failure(messageOf(error), [...curesOf(error), { code: "refresh", instance: this.node.id }]);
        });
        const [state] = await Promise.all([inspecting, this.readListing()]);
        return { ...state, listed: this.known?.listed, inService: this.known?.inService };
    }

    async list(listed: boolean): Promise<void> {
        await this.listing?.change(listed);
        this.known = { listed, inService: !listed, until: 0 };
    }

    /** Only unlists the node. Its instance and volume are about to be deleted, even if they cannot be reached. */
    override async erase(): Promise<void> {
        await this.listing?.change(false);
    }

    /**
     * What we assume until a read succeeds, so that no node stops before it is seen to drain. A run waits for a member
     * while it is in service. It unlists and waits for a proxy only if that is listed.
     */
    private unknown(): Record<"listed" | "inService", boolean> {
        return this.node.role === "proxy" ? { listed: true, inService: false } : { listed: false, inService: true };
    }

    private async readListing(): Promise<void> {
        if (!this.listing || performance.now() < (this.known?.until ?? 0)) return;
        // An AWS failure must not make a member look dead. The step that next lists the member reports the error.
        const now = await this.listing.read().catch(() => undefined);
        const { listed, inService } = now ?? this.known ?? this.unknown();
        this.known = {
            listed,
            inService,
            until: now && listed === inService ? Infinity : performance.now() + LISTING_POLL_MS,
        };
    }
}
