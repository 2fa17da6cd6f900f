// Reads an HTTP request as a call of AWS's API.
import type { IncomingMessage } from "node:http";
import type { Params } from "./moto";

export interface Call {
    /** As IAM names it. */
    service: string;
    action: string;
    params: Params;
}

/** The calls that are named by their method and path. */
const ROUTES: [RegExp, service: string, action: string][] = [
    [/^GET \S+\/hostedzone\/(?<HostedZoneId>\w+)\/rrset\/?$/, "route53", "ListResourceRecordSets"],
    [/^POST \S+\/hostedzone\/(?<HostedZoneId>\w+)\/rrset\/?$/, "route53", "ChangeResourceRecordSets"],
    [/^GET \S+\/change\/(?<ChangeId>\w+)$/, "route53", "GetChange"],
    [/^GET \/openTunnel$/, "ec2-instance-connect", "OpenTunnel"],
    [/^GET \/v1\/data-channel\/(?<SessionId>.+)$/, "ssmmessages", "OpenDataChannel"],
];

export function callOf({ method, url = "", headers }: IncomingMessage, body: string): Call {
    const { pathname, searchParams } = new URL(url, "http://relay");
    for (const [pattern, service, action] of ROUTES) {
        const found = pattern.exec(`${method} ${pathname}`);
        if (found) return { service, action, params: { ...Object.fromEntries(searchParams), ...found.groups } };
    }
    const [, service] = /Credential=[^/]+\/\d+\/[^/]+\/([^/]+)/.exec(headers.authorization ?? "") ?? [];
    const target = headers["x-amz-target"] as string | undefined;
    const { Action, ...params } = target
        ? { ...JSON.parse(body), Action: target.split(".").at(-1) }
        : Object.fromEntries(new URLSearchParams(body));
    if (!service || !Action) throw new Error(`${method} ${url} is no call that the relay can read`);
    return { service, action: Action, params };
}
