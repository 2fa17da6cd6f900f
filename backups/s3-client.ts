import { createHash } from "node:crypto";
import { S3Client } from "@aws-sdk/client-s3";
import { createAgent } from "../base/http/agent";
import { routeTo } from "../base/http/proxy-choice";
import type { S3Location } from "../spec/parts/backup";

const SILENCE_MS = 60_000;

interface SdkRequest {
    method: string;
    protocol: string;
    hostname: string;
    port?: number;
    headers: Record<string, string>;
    body?: unknown;
}

/** `lastRoute` tells where the latest request went, which the SDK's errors do not. */
export async function createS3Client(
    location: S3Location,
): Promise<{ client: S3Client; lastRoute: () => string | undefined }> {
    const { region, endpoint, forcePathStyle = endpoint !== undefined, accessKeyId, secretAccessKey } = location;
    // The SDK would print a notice about Node 20 in every run.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    const agent = await createAgent({ keepAlive: true });
    const requestHandler = {
        httpAgent: agent,
        httpsAgent: agent,
        connectionTimeout: 10_000,
        socketTimeout: SILENCE_MS,
    };
    const client = new S3Client({
        region: region ?? (endpoint && "us-east-1"),
        endpoint,
        forcePathStyle,
        followRegionRedirects: true,
        credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : undefined,
        // Some S3-compatible servers reject the newer checksums, and a snapshot has its own.
        requestChecksumCalculation: "WHEN_REQUIRED",
        responseChecksumValidation: "WHEN_REQUIRED",
        // With an agent of ours the SDK does not wait for the reply to that header, and some proxies refuse it.
        expectContinueHeader: false,
        requestHandler,
        // For the clients with which the SDK fetches a profile's credentials from SSO or STS. Its types lack it.
        ...{ clientConfig: { requestHandler } },
    });

    let route: string | undefined;
    client.middlewareStack.add(
        (next) => (args) => {
            const { method, protocol, hostname, port = "", headers, body } = args.request as SdkRequest;
            route = routeTo(new URL(`${protocol}//${hostname}:${port}`));
            // A bucket with Object Lock wants a checksum with each part, and this is the one that every server knows.
            if (method === "PUT" && body instanceof Uint8Array)
                headers["content-md5"] = createHash("md5").update(body).digest("base64");
            return next(args);
        },
        { step: "build" },
    );
    return { client, lastRoute: () => route };
}
