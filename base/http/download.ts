import type { IncomingMessage } from "node:http";
import { http, https } from "follow-redirects";
import { messageOf } from "../errors";
import { createAgent } from "./agent";
import { routeTo } from "./proxy-choice";

const STALL_MS = 30_000;
const DEADLINE_MS = 15 * 60_000;

/** The body of a GET that is answered with 200. A login in the URL is not sent on to another host. */
export async function download(url: URL): Promise<IncomingMessage> {
    const agent = await createAgent({ timeout: STALL_MS });
    const login = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64");
    let route = routeTo(url);
    const options = {
        agent,
        headers: url.username ? { authorization: `Basic ${login}` } : {},
        maxRedirects: 5,
        beforeRedirect: ({ href }: { href?: string }): void => {
            route = routeTo(new URL(href ?? url));
        },
        timeout: STALL_MS,
        signal: AbortSignal.timeout(DEADLINE_MS),
    };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
        let body: IncomingMessage | undefined;
        const request = (url.protocol === "https:" ? https : http)
            .get(url.origin + url.pathname + url.search, options, (response) => {
                resolve((body = response));
            })
            .on("timeout", () => (body ?? request).destroy(new Error(`nothing came for ${STALL_MS / 1000} s`)))
            .on("error", (error) => {
                reject(new Error(`the request to ${route} failed: ${messageOf(error)}`));
            });
    });
    if (reply.statusCode === 200) return reply;
    reply.destroy();
    throw new Error(`${route} answered HTTP ${reply.statusCode ?? 0}`);
}
