import { createServer, request as forward, type IncomingMessage } from "node:http";
import type { Cleanup } from "../system/scratch";
import { listen } from "../clients/listen";
import type { S3 } from "./s3";

export interface Answer {
    status: number;
    headers?: Record<string, string>;
    body?: string;
}

export const REGION = "eu-west-1";

export const errorOf = (status: number, code: string, more = ""): Answer => ({
    status,
    body: `<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>${code}</Code><Message>It is so.</Message>${more}</Error>`,
});

/** What AWS answers at another region's address. Its SDK then tries the right one, and curl does not. */
export const REDIRECT: Answer = { ...errorOf(301, "PermanentRedirect"), headers: { "x-amz-bucket-region": REGION } };

/** A bucket with Object Lock, in which the object of that name is still under retention. */
export const objectLockOn =
    (name: string) =>
    ({ method, url, headers }: IncomingMessage): Answer | undefined => {
        if (method === "PUT" && !headers["content-md5"]) return errorOf(400, "InvalidRequest");
        return method === "DELETE" && url!.includes(name) ? errorOf(409, "ObjectLockedByBucketPolicy") : undefined;
    };

export const refusingPathStyle = ({ headers }: IncomingMessage): Answer | undefined =>
    headers.host!.startsWith("backups.") ? undefined : errorOf(403, "PathStyleDomainForbidden");

/** Stands before the S3 server, gives its bucket a region, and lets a test answer in its place. */
export async function startFront(context: Cleanup, s3: S3) {
    const { hostname } = new URL(s3.location.endpoint);
    const server = createServer((request, response) => {
        const { method, url, headers } = request;
        const answer = headers.authorization?.includes(`/${REGION}/`) ? front.answer(request) : REDIRECT;
        if (answer) {
            request.resume().on("end", () => response.writeHead(answer.status, answer.headers).end(answer.body));
            return;
        }
        const onward = forward(s3.location.endpoint + url, { method, headers }, (reply) =>
            reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
        );
        request.pipe(onward.on("error", () => response.destroy()));
    });
    const endpoint = `http://${hostname}:${await listen(context, server, hostname)}`;
    const front = {
        location: { ...s3.location, endpoint, region: REGION },
        answer: (() => undefined) as (request: IncomingMessage) => Answer | undefined,
    };
    return front;
}
