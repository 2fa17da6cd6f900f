// etcd's image has no shell, so files reach a volume through a short-lived pod of another image.
import { createReadStream, createWriteStream } from "node:fs";
import { PassThrough, type Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { packDataFolder } from "../tarball";
import { until } from "../../base/until";
import { CONTAINER, MOUNTS, VOLUME } from "./names";
import type { NodeObjects } from "./objects";
import { problemOf } from "./pod-status";

const START_MS = 5 * 60_000;
const LIFE_SECONDS = 2 * 3600;
const POLL_MS = 100;
const [STDIN, STDOUT, STDERR, STATUS] = [0, 1, 2, 3];

export class FilesPod {
    constructor(
        private readonly objects: NodeObjects,
        private readonly image: string,
    ) {}

    /** `former` is a copy from an earlier attempt, which is deleted. */
    async plant(folder: string, destination: string, former = ""): Promise<void> {
        const { path, size } = await packDataFolder(folder);
        // Older API servers cannot close a command's input, so the command counts the bytes.
        const script = `rm -rf "$3" ${MOUNTS.data}/draft; trap 'rm -rf ${MOUNTS.data}/draft' EXIT; mkdir -m 700 ${MOUNTS.data}/draft
            head -c "$1" | tar -xzf - -C ${MOUNTS.data}/draft; sync; mv ${MOUNTS.data}/draft "$2"; sync`;
        await this.run([script, String(size), destination, former], { input: createReadStream(path) });
    }

    async fetch(file: string, destination: string): Promise<void> {
        const output = new PassThrough();
        await Promise.all([
            this.run(['gzip -1 <"$1"', file], { output }).finally(() => output.end()),
            pipeline(output, createGunzip(), createWriteStream(destination)),
        ]);
    }

    /** Deletes the pod. One left by a killed run would keep the volume claim in use. */
    async remove(): Promise<void> {
        const { objects } = this;
        if (!(await objects.get("files"))) return;
        await objects.delete("files", { gracePeriodSeconds: 1 });
        if (!(await until(async () => !(await objects.get("files")), START_MS, POLL_MS)))
            throw new Error(`the pod ${objects.filesPodName} does not end`);
    }

    private async run(
        [script = "", ...args]: string[],
        streams: { input?: Readable; output?: Writable },
    ): Promise<void> {
        await this.remove();
        try {
            await this.start();
            await this.exec(["sh", "-ec", script, "sh", ...args], streams);
        } finally {
            await this.remove();
        }
    }

    private async start(): Promise<void> {
        const { objects } = this;
        const [set, member, claim] = await Promise.all([
            objects.requireSet(),
            objects.get("pod"),
            objects.get("claim"),
        ]);
        const spec = set.spec?.template.spec;
        const { securityContext, resources } = spec?.containers[0] ?? {};
        const container = { name: CONTAINER, image: this.image, command: ["sleep", String(LIFE_SECONDS)] };
        await objects.create("pods", {
            // Without the member's labels, or its Services would send clients to this pod.
            metadata: { name: objects.filesPodName, ownerReferences: objects.ownedBy(set) },
            spec: Object.assign({}, spec, {
                restartPolicy: "Never",
                // A volume that is in use can be shared only on its host.
                nodeName: member?.spec?.nodeName,
                volumes: [{ name: VOLUME, persistentVolumeClaim: { claimName: objects.claimName } }],
                containers: [
                    {
                        ...container,
                        securityContext,
                        // On the member's host, there may be no room for the same resource requests twice.
                        resources: member ? undefined : resources,
                        volumeMounts: [{ name: VOLUME, mountPath: MOUNTS.data }],
                    },
                ],
            }),
        });
        const runs = async (): Promise<boolean> => {
            const pod = await objects.get("files");
            const problem = pod && (await problemOf(pod, objects.api.now(), () => objects.eventsOf(pod, claim)));
            if (problem)
                throw new Error(`the pod ${objects.filesPodName}, of \`helperImage\`, cannot start: ${problem.reason}`);
            return pod?.status?.phase === "Running";
        };
        if (!(await until(runs, START_MS, POLL_MS))) throw new Error(`the pod ${objects.filesPodName} has not started`);
    }

    /** client-node's own `Exec` ignores backpressure, and would hold a whole database in memory. */
    private async exec(command: string[], { input, output }: { input?: Readable; output?: Writable }): Promise<void> {
        const { WebSocketHandler } = await import("@kubernetes/client-node/dist/web-socket-handler.js");
        const { api, namespace, filesPodName } = this.objects;
        const query = new URLSearchParams({ stdin: String(input !== undefined), stdout: "true", stderr: "true" });
        for (const word of command) query.append("command", word);
        const said = { errors: "", status: "" };
        let pause: (() => void) | undefined = undefined;
        const link = await new WebSocketHandler(await api.kubeConfig()).connect(
            `/api/v1/namespaces/${namespace}/pods/${filesPodName}/exec?${query.toString()}`,
            null,
            (channel, data) => {
                if (channel === STDOUT && output?.write(data) === false) pause?.();
                if (channel === STDERR) said.errors += data.toString();
                if (channel === STATUS) said.status += data.toString();
                return true;
            },
        );
        pause = () => {
            link.pause();
        };
        output
            ?.on("drain", () => {
                link.resume();
            })
            .on("close", () => {
                link.resume();
            });
        const closed = new Promise((resolve) => link.on("close", resolve));
        const deadline = setTimeout(() => {
            link.terminate();
        }, LIFE_SECONDS * 1000).unref();
        for await (const chunk of (input ?? []) as AsyncIterable<Buffer>) {
            const sent = new Promise((resolve) => {
                link.send(Buffer.concat([Buffer.of(STDIN), chunk]), resolve);
            });
            if (await sent) break;
        }
        await closed;
        clearTimeout(deadline);
        if (!said.status.includes('"Success"'))
            throw new Error(
                said.errors.trim().split("\n").at(-1) || said.status || "the connection to its pod was lost",
            );
    }
}
