import { Readable } from "node:stream";
import {
    DeleteObjectCommand,
    GetObjectCommand,
    ListObjectsV2Command,
    paginateListObjectsV2,
    S3ServiceException,
    type S3Client,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { messageOf } from "../base/errors";
import type { S3Location } from "../spec/parts/backup";
import { createS3Client } from "./s3-client";
import { LOCKED, PATH_STYLE_REFUSED } from "./s3-refusals";
import { Forbidden, type Store, type StoredFile } from "./store";

const PART_BYTES = 8 * 2 ** 20;
/** S3 takes 10,000, and a database may grow while it is read. */
const MOST_PARTS = 9000;
/** A preview waits for the check, and should not sit through the SDK's retries. */
const CHECK_MS = 10_000;

export class S3Store implements Store {
    private isKnownToExist = false;

    private constructor(
        private readonly location: S3Location,
        private readonly client: S3Client,
        private readonly lastRoute: () => string | undefined,
    ) {}

    static async at(location: S3Location): Promise<S3Store> {
        const { client, lastRoute } = await createS3Client(location);
        return new S3Store(location, client, lastRoute);
    }

    async check(): Promise<void> {
        const { bucket: Bucket, prefix: Prefix } = this.location;
        const abortSignal = AbortSignal.timeout(CHECK_MS);
        await this.client
            .send(new ListObjectsV2Command({ Bucket, Prefix, Delimiter: "/", MaxKeys: 1 }), { abortSignal })
            .catch((error: unknown) => this.explain(abortSignal.aborted ? `no answer in ${CHECK_MS / 1000} s` : error));
    }

    async list(prefix: string): Promise<string[]> {
        const names: string[] = [];
        for await (const page of this.scan("", prefix)) names.push(...page.map(({ name }) => name));
        return names;
    }

    async *scan(after: string, prefix = ""): AsyncGenerator<StoredFile[]> {
        const { bucket: Bucket, prefix: folder } = this.location;
        const request = {
            Bucket,
            Prefix: folder + prefix,
            Delimiter: "/",
            StartAfter: after ? folder + after : undefined,
        };
        try {
            for await (const { Contents = [] } of paginateListObjectsV2({ client: this.client }, request))
                yield Contents.map(({ Key = "", Size = 0, ETag = "" }) => ({
                    name: Key.slice(folder.length),
                    stamp: `${Size} ${ETag}`,
                }));
        } catch (error) {
            this.explain(error);
        }
        this.isKnownToExist = true;
    }

    async put(name: string, content: AsyncIterable<Buffer> | Buffer[], bytes = 0): Promise<void> {
        // Some S3-compatible servers create a missing bucket on the first write, so a typo would hide the snapshot.
        if (!this.isKnownToExist) await this.list(name);
        const Body = Readable.from(content, { objectMode: false });
        const { kmsKeyId } = this.location;
        const params = {
            ...this.objectOf(name),
            Body,
            ...(kmsKeyId && { ServerSideEncryption: "aws:kms" as const, SSEKMSKeyId: kmsKeyId }),
        };
        const partSize = Math.max(PART_BYTES, Math.ceil(bytes / MOST_PARTS));
        await new Upload({ client: this.client, params, partSize, queueSize: 2 }).done().catch((error: unknown) => {
            // An error of the content, such as etcd's, is not S3's fault.
            if (error === Body.errored) throw error;
            this.explain(error);
        });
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

    delete(name: string): Promise<boolean> {
        return this.client.send(new DeleteObjectCommand(this.objectOf(name))).then(
            () => true,
            (error: unknown) => !LOCKED.test(String(error)) && this.explain(error),
        );
    }

    within(folder: string): Store {
        return new S3Store(
            { ...this.location, prefix: `${this.location.prefix}${folder}/` },
            this.client,
            this.lastRoute,
        );
    }

    locationOf(name: string): string {
        return `s3://${this.location.bucket}/${this.location.prefix}${name}`;
    }

    private objectOf(name: string): Record<"Bucket" | "Key", string> {
        return { Bucket: this.location.bucket, Key: this.location.prefix + name };
    }

    private readonly explain = (error: unknown): never => {
        // No request was made, as when there are no credentials.
        const route = this.lastRoute();
        if (route === undefined) throw new Error(messageOf(error));
        const status = (error as Partial<S3ServiceException>).$metadata?.httpStatusCode;
        if (!status) throw new Error(`the request to ${route} failed: ${messageOf(error)}`);
        // A proxy or a web server answers with a page, or with nothing.
        if (!(error instanceof S3ServiceException) || error.name === "Unknown")
            throw new Error(`${route} answered HTTP ${status}, and not as S3 does`);
        const { name, message } = error;
        const answer = `${route} answered HTTP ${status} ${name}`;
        if (name === "NoSuchBucket") throw new Error(`there is no bucket "${this.location.bucket}": ${answer}`);
        if (name === "NoSuchKey") throw new Error(`there is no such object: ${answer}`);
        const cure = PATH_STYLE_REFUSED.test(name) ? ". Set `backup.s3.forcePathStyle` to false" : "";
        throw new (name === "AccessDenied" ? Forbidden : Error)(`${answer}: ${message.replace(/\.$/, "")}${cure}`);
    };
}
