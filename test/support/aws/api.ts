// Answers the AWS SDK over HTTP, in the wire formats of Elastic Load Balancing, Route 53 and STS.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import type { Cleanup } from "../system/scratch";
import { listen } from "../clients/listen";
import type { Properties } from "./cloud";
import type { Endpoints } from "./endpoints";

/** The tag of each item, for the lists that do not call it `member`. */
const ITEMS: Record<string, string> = { ResourceRecordSets: "ResourceRecordSet", ResourceRecords: "ResourceRecord" };

function xml(value: Properties, tag: string): string {
    const content = Array.isArray(value)
        ? value.map((item) => xml(item, ITEMS[tag] ?? "member"))
        : typeof value === "object"
          ? Object.entries(value).map(([key, item]) => xml(item, key))
          : [value];
    return `<${tag}>${content.join("")}</${tag}>`;
}

const within = (body: string, tag: string) =>
    [...body.matchAll(new RegExp(`<${tag}>(.*?)</${tag}>`, "gs"))].map(([, content]) => content);

function changeIn(body: string) {
    const fields = ["Name", "Type", "SetIdentifier", "MultiValueAnswer", "TTL"].flatMap((tag) =>
        within(body, tag).map((value) => [tag, value]),
    );
    const ResourceRecords = within(body, "Value").map((Value) => ({ Value }));
    return { Action: within(body, "Action")[0], ResourceRecordSet: { ...Object.fromEntries(fields), ResourceRecords } };
}

function parse({ method, url = "" }: IncomingMessage, body: string): [command: string, input: Properties] {
    if (url.includes("/change/")) return ["GetChange", { Id: url.split("/").at(-1) }];
    if (url.includes("/rrset")) {
        if (method === "GET") return ["ListResourceRecordSets", {}];
        return ["ChangeResourceRecordSets", { ChangeBatch: { Changes: within(body, "Change").map(changeIn) } }];
    }
    const form = new URLSearchParams(body);
    return [form.get("Action")!, { ...Object.fromEntries(form), Targets: [{ Id: form.get("Targets.member.1.Id") }] }];
}

/** An error of `endpoints` reads "Code: message". */
export function answerSdk(endpoints: Endpoints, logins: string[] = []) {
    return async (request: IncomingMessage, response: ServerResponse) => {
        const [, key, region] = /Credential=([^/]+)\/\d+\/([^/]+)/.exec(request.headers.authorization ?? "") ?? [];
        logins.push([key, region, request.headers["x-amz-security-token"]].join(" ").trim());
        try {
            const [command, input] = parse(request, await text(request));
            const output = await endpoints.answer(command, input);
            response.end(xml(request.url === "/" ? { [`${command}Result`]: output } : output, `${command}Response`));
        } catch (error) {
            const [Code, Message = ""] = (error as Error).message.split(": ");
            response.writeHead(400).end(xml({ Error: { Type: "Sender", Code, Message } }, "ErrorResponse"));
        }
    };
}

/** `env` leads the SDK here and nowhere else. `logins` has each call's key, region and session token. */
export async function serveApi(context: Cleanup, endpoints: Endpoints) {
    const logins: string[] = [];
    const server = createServer(answerSdk(endpoints, logins));
    const env = {
        AWS_ENDPOINT_URL: `http://127.0.0.1:${await listen(context, server)}`,
        AWS_ACCESS_KEY_ID: "made-up",
        AWS_SECRET_ACCESS_KEY: "made-up",
        AWS_EC2_METADATA_DISABLED: "true",
        AWS_CONFIG_FILE: "/dev/null",
        AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    };
    return { env, logins, server };
}
