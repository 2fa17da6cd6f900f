import { Readable } from "node:stream";
import { DeleteObjectCommand, GetObjectCommand, paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { messageOf } from "../base/errors";
import type { S3Location } from "../spec/parts/backup";
import type { Store } from "./store";

const PART_BYTES = 8 * 2 ** 20;
const SILENCE_MS = 60_000;

export class S3Store implements Store {
    private readonly client: S3Client;

    constructor(private readonly location: S3Location) {
        const { region, endpoint, accessKeyId, secretAccessKey } = location;
        // The SDK would print a notice about Node 20 in every run.
        process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
        this.client = new S3Client({
            region: region ?? (endpoint && "us-east-1"),
            endpoint,
            forcePathStyle: endpoint !== undefined,
            followRegionRedirects: true,
            credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : undefined,
            // Some S3-compatible servers reject the newer checksums, and a snapshot has its own.
            requestChecksumCalculation: "WHEN_REQUIRED",
            responseChecksumValidation: "WHEN_REQUIRED",
            requestHandler: { connectionTimeout: 10_000, socketTimeout: SILENCE_MS },
        });
    }

    async list(prefix: string): Promise<string[]> {
        const { bucket: Bucket, prefix: folder } = this.location;
        const names: string[] = [];
        try {
            for await (const page of paginateListObjectsV2(
                { client: this.client },
                { Bucket, Prefix: folder + prefix, Delimiter: "/" },
            )) {
                names.push(...(page.Contents ?? []).map(({ Key = "" }) => Key.slice(folder.length)));
            }
        } catch (error) {
            this.explain(error);
        }
        return names;
    }

    async put(name: string, content: AsyncIterable<Buffer>): Promise<void> {
        // Some S3-compatible servers create a missing bucket on the first write, so a typo would hide the snapshot.
        await this.list(name);
        const params = { ...this.objectOf(name), Body: Readable.from(content, { objectMode: false }) };
        await new Upload({ client: this.client, params, partSize: PART_BYTES, queueSize: 2 })
            .done()
            .catch(this.explain);
    }

    /** Uses GET, since the reply to a HEAD does not say why it failed. */
    async sizeOf(name: string): Promise<number> {
        const reply = await this.client.send(new GetObjectCommand(this.objectOf(name))).catch(this.explain);
        if (reply.Body instanceof Readable) reply.Body.destroy();
        return reply.ContentLength ?? 0;
    }

    /** `end` is exclusive. */
    async open(name: string, range?: { start: number; end: number }): Promise<Readable> {
        const request = { ...this.objectOf(name), Range: range && `bytes=${range.start}-${range.end - 1}` };
        const { Body } = await this.client.send(new GetObjectCommand(request)).catch(this.explain);
        if (Body instanceof Readable) return Body;
        throw new Error("S3 sent no content");
    }

    async delete(name: string): Promise<void> {
        await this.client.send(new DeleteObjectCommand(this.objectOf(name))).catch(this.explain);
    }

    locationOf(name: string): string {
        return `s3://${this.location.bucket}/${this.location.prefix}${name}`;
    }

    private objectOf(name: string): Record<"Bucket" | "Key", string> {
        return { Bucket: this.location.bucket, Key: this.location.prefix + name };
    }

    private readonly explain = (error: unknown): never => {
        const name = error instanceof Error ? error.name : "";
        if (name === "NoSuchBucket") throw new Error(`there is no bucket "${this.location.bucket}"`);
        if (name === "NoSuchKey") throw new Error("there is no such object");
        throw new Error(name === "Error" ? messageOf(error) : `${name}: ${messageOf(error)}`);
    };
}
