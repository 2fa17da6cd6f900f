import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
    CreateBucketCommand,
    DeleteObjectCommand,
    paginateListObjectsV2,
    PutObjectCommand,
    S3Client,
} from "@aws-sdk/client-s3";
import { freePorts } from "../ports";
import { scratchFolder, type Cleanup } from "../system/scratch";
import { until } from "../system/waiting";

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

/** The server also takes the bucket from a host name under this one. */
export const DOMAIN = "s3.test";

const SERVICES = ["master", "volume", "filer", "s3"];

/** SeaweedFS, with one bucket. Only its S3 port is on `host`. */
export async function startS3(context: Cleanup, host = "127.0.0.1", secretAccessKey = 'marker-s3/key+$x"') {
    const folder = scratchFolder(context);
    const keys = { accessKeyId: "tester", secretAccessKey };
    const credentials = [{ accessKey: keys.accessKeyId, secretKey: keys.secretAccessKey }];
    writeFileSync(
        join(folder, "s3.json"),
        JSON.stringify({ identities: [{ name: "tester", credentials, actions: ["Admin"] }] }),
    );
    const ports = await freePorts(2 * SERVICES.length);
    const server = spawn(
        "weed",
        [
            ...[
                "server",
                `-dir=${folder}`,
                "-ip=127.0.0.1",
                "-master.volumeSizeLimitMB=64",
                "-volume.max=100",
                "-volume.minFreeSpace=0",
            ],
            ...[
                "-master.peers=none",
                "-master.telemetry=false",
                `-filer.localSocket=${folder}/f`,
                `-s3.localSocket=${folder}/s`,
            ],
            ...[
                "-s3",
                `-s3.config=${folder}/s3.json`,
                `-s3.ip.bind=${host}`,
                "-s3.port.iceberg=0",
                `-s3.domainName=${DOMAIN}`,
            ],
            ...SERVICES.flatMap((name, index) => [
                `-${name}.port=${ports[2 * index]}`,
                `-${name}.port.grpc=${ports[2 * index + 1]}`,
            ]),
        ],
        { cwd: folder, stdio: ["ignore", "ignore", "pipe"], env: { PATH: process.env.PATH, HOME: folder } },
    );
    let log = "";
    server.stderr.on("data", (chunk) => (log = `${log}${chunk}`.slice(-2000)));
    await once(server, "spawn");
    const ended = once(server, "close");
    context.onTestFinished(async () => void (server.kill("SIGKILL"), await ended));

    const location = { bucket: "backups", prefix: "etcd/prod/", endpoint: `http://${host}:${ports.at(-2)}`, ...keys };
    const client = new S3Client({
        region: "us-east-1",
        endpoint: location.endpoint,
        forcePathStyle: true,
        credentials: keys,
    });
    const Bucket = location.bucket;
    await until(
        "the S3 server takes an object",
        async () => {
            if (server.exitCode !== null) throw new Error(`The S3 server has ended: ${log}`);
            await client.send(new CreateBucketCommand({ Bucket })).catch(() => undefined);
            return client
                .send(new PutObjectCommand({ Bucket, Key: "ready", Body: "x".repeat(1e4) }))
                .catch(() => false);
        },
        120_000,
    );
    await client.send(new DeleteObjectCommand({ Bucket, Key: "ready" }));

    /** As `restore.from` takes them, the oldest first. */
    const list = async (occasion = "") => {
        const urls: string[] = [];
        for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket }))
            urls.push(...Contents.map(({ Key }) => `s3://${Bucket}/${Key}`));
        return urls.filter((url) => url.endsWith(`${occasion}.db`));
    };
    /** Files under the location's prefix. */
    const put = async (names: string[], Body = Buffer.alloc(0)) => {
        for (const name of names)
            await client.send(
                new PutObjectCommand({ Bucket, Key: location.prefix + name, Body, ContentLength: Body.length }),
            );
    };
    return { location, list, put };
}

export type S3 = Awaited<ReturnType<typeof startS3>>;
