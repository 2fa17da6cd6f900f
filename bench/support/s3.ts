// SeaweedFS on loopback, with one bucket.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CreateBucketCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { createS3Client } from "../../backups/s3-client";
import { until } from "../../base/until";
import { reservePorts } from "../../drivers/local/ports";
import type { S3Location } from "../../spec/parts/backup";

const HOST = "127.0.0.1";

export async function withS3<Result>(
    workspace: string,
    use: (location: S3Location) => Promise<Result>,
): Promise<Result> {
    const folder = join(workspace, "s3");
    mkdirSync(folder);
    const credentials = [{ accessKey: "bench", secretKey: "bench" }];
    writeFileSync(
        join(folder, "s3.json"),
        JSON.stringify({ identities: [{ name: "bench", credentials, actions: ["Admin"] }] }),
    );
    const flags = ["-dir=.", `-ip=${HOST}`, "-master.peers=none", "-master.telemetry=false", "-volume.max=100"];
    flags.push("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-filer.localSocket=f", "-s3.localSocket=s");
    let endpoint = "";
    for (const service of ["master", "volume", "filer", "s3"]) {
        const { client, peer } = (await reservePorts(HOST, service)).ports;
        flags.push(`-${service}.port=${client}`, `-${service}.port.grpc=${peer}`);
        endpoint = `http://${HOST}:${client}`;
    }
    const server = spawn("weed", ["server", ...flags], {
        cwd: folder,
        stdio: "ignore",
        env: { PATH: process.env.PATH, HOME: folder },
    });
    await once(server, "spawn");
    try {
        const location = { bucket: "bench", prefix: "", endpoint, accessKeyId: "bench", secretAccessKey: "bench" };
        const [{ client }, Bucket] = [await createS3Client(location), location.bucket];
        const serves = async (): Promise<boolean> => {
            await client.send(new CreateBucketCommand({ Bucket })).catch(() => undefined);
            return client
                .send(new PutObjectCommand({ Bucket, Key: "ready", Body: "x".repeat(1e4) }))
                .then(Boolean, () => false);
        };
        if (!(await until(serves, 120_000, 250))) throw new Error("The S3 server does not start.");
        client.destroy();
        return await use(location);
    } finally {
        server.kill("SIGKILL");
    }
}
