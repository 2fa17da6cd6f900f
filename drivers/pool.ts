import { setMaxListeners } from "node:events";
import { AwsEnvironments } from "./aws-environment";

/** The variable from which a front end reads `Overrides.namespaceUid`. */
export const NAMESPACE_UID = "PULUMI_ETCD_NAMESPACE_UID";

/** What the user has set to get past a driver's refusal. */
export interface Overrides {
    /** A Kubernetes namespace to accept, although it is not the one in which the nodes were created. */
    namespaceUid?: string;
}

/** What the drivers of one run share. It is apart from `Connections`, which imports the drivers. */
export class Pool {
    private readonly closing = new AbortController();
    private readonly values = new Map<string, unknown>();
    /** Whatever opens a connection must end it on this signal. */
    readonly closed: AbortSignal = this.closing.signal;
    readonly aws = new AwsEnvironments();
    /** The downloads of etcd that are under way. */
    readonly downloads = new Map<string, Promise<void>>();

    /** `prompt` shows a line to the user at once, such as where a credential plugin wants them to sign in. */
    constructor(
        readonly overrides: Overrides = {},
        readonly prompt: (line: string) => void = () => undefined,
    ) {
        setMaxListeners(0, this.closed);
    }

    /** Creates one value for each `kind` and `key`. All values of one kind must have one type. */
    share<Value>(kind: string, key: unknown, create: () => Value): Value {
        const id = JSON.stringify([kind, key]);
        if (!this.values.has(id)) this.values.set(id, create());
        return this.values.get(id) as Value;
    }

    /** Ends every SSH connection, proxy command and API connection. No new one can be opened afterwards. */
    close(): void {
        this.closing.abort(new Error("the run has ended, and its connections are closed"));
    }
}
