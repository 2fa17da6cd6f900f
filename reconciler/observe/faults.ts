// Tells how a call to a member failed. etcd3 keeps nothing of an error but its text.
import { messageOf } from "../../base/errors";
import type { Fault } from "../../planner/observed";

/** The first that matches counts. */
const KINDS: [Fault["kind"], RegExp][] = [
    ["login", /user name is empty|permission denied|authentication failed|invalid auth token|user name not found/],
    ["tls", /alert (bad certificate|unknown ca|certificate|handshake failure|protocol version|decrypt error)/],
    ["certificate", /certificate|excessive message size|alert internal error/i],
    ["tls", /SSL|TLS|ECONNRESET/],
    ["timeout", /DEADLINE_EXCEEDED|CANCELLED|timed out/],
    ["connection", /UNAVAILABLE: (No connection|Connection dropped)|ECONNREFUSED/],
];

export function faultOf(error: unknown): Fault {
    // gRPC adds a time and notes, which would make one fault look like a new one at each observation.
    const evidence = messageOf(error)
        .replace(/^\d+ [A-Z_]+: (No connection established\. Last error: (Error: )?)?/, "")
        .replace(/^(Deadline exceeded after [\d.]+s),.*/s, "$1")
        .replace(/\s*(\(\d{4}-[^)]*Z\))?\.? *(Resolution note:.*)?$/s, "");
    if (error instanceof TypeError || error instanceof ReferenceError) return { kind: "bug", evidence };
    return { kind: KINDS.find(([, pattern]) => pattern.test(messageOf(error)))?.[0] ?? "other", evidence };
}

export function describeFault({ kind, evidence, url }: Fault): string {
    const what = {
        login: "it has auth on, and refuses the package's login",
        certificate: "its certificate cannot be used",
        tls: "the TLS handshake fails",
        timeout: "it does not answer in time",
        connection: "its client port takes no connection",
        bug: "a bug in pulumi-etcd-cluster or in the node's driver",
        other: "it answers with an error",
    }[kind];
    return `${what}: ${evidence}${url ? `, from ${url}` : ""}`;
}
