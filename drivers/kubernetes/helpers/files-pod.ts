// etcd's image has no shell, so files reach a volume through a short-lived pod of another image.
import { createReadStream, createWriteStream } from "node:fs";
import { PassThrough, type Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { packDataFolder } from "../../tarball";
import { until } from "../../../base/until";
import { CONTAINER, MOUNTS, OWN_PREFIX, VOLUME } from "../names";
import { POLL_MS, type NodeObjects } from "../objects";
import { HELPER_PLACING_MS, judgePod } from "../placing";
import { isRunning } from "../pod-status";

const END_MS = 5 * 60_000;
const LIFE_SECONDS = 2 * 3600;
const [STDIN, STDOUT, STDERR, STATUS] = [0, 1, 2, 3];

export class FilesPod {
    constructor(
        private readonly objects: NodeObjects,
        private readonly image: string,
        private readonly resources: unknown,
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

    async deleteFolder(path: string): Promise<void> {
        await this.run(['rm -rf "$1"', path], {});
    }

    /** Deletes the pod. One left by a killed run would keep the volume claim in use. */
    async remove(): Promise<void> {
        const { objects } = this;
        if (!(await objects.get("files"))) return;
        await objects.delete("files", { gracePeriodSeconds: 1 });
        if (!(await until(async () => !(await objects.get("files")), END_MS, POLL_MS)))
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
        const [set, member, pvc] = await Promise.all([objects.requireSet(), objects.get("pod"), objects.get("pvc")]);
        const [metadata, spec] = [set.spec?.template.metadata, set.spec?.template.spec];
        const { securityContext } = spec?.containers[0] ?? {};
        const container = { name: CONTAINER, image: this.image, command: ["sleep", String(LIFE_SECONDS)] };
        await objects.create("pods", {
            metadata: {
                name: objects.filesPodName,
                ownerReferences: objects.ownedBy(set),
                labels: withoutOurs(metadata?.labels),
                annotations: withoutOurs(metadata?.annotations),
            },
            spec: Object.assign({}, spec, {
                restartPolicy: "Never",
                initContainers: undefined,
                // A volume that is in use can be shared only on its host.
                nodeName: member?.spec?.nodeName,
                // With other ids or another SELinux level, mounting the volume would take it from the running member.
                securityContext: (member?.spec ?? spec)?.securityContext,
                volumes: [{ name: VOLUME, persistentVolumeClaim: { claimName: objects.claimName } }],
                containers: [
                    {
                        ...container,
                        securityContext,
                        resources: this.resources,
                        volumeMounts: [{ name: VOLUME, mountPath: MOUNTS.data }],
                    },
                ],
            }),
        });
        const cannotStart = (reason: string): Error =>
            new Error(`the pod ${objects.filesPodName}, of \`helperImage\`, cannot start: ${reason}`);
        let waitingFor = "";
        const runs = async (): Promise<boolean> => {
            const pod = await objects.get("files");
            if (!pod) throw cannotStart("it was deleted");
            const { problem, placing } = await judgePod(pod, objects.api.now(), () => objects.eventsOf(pod, pvc));
            if (problem) throw cannotStart(problem.reason);
            waitingFor = placing?.reason ?? waitingFor;
            return isRunning(pod);
        };
        if (!(await until(runs, HELPER_PLACING_MS, POLL_MS)))
            throw cannotStart(`after ${HELPER_PLACING_MS / 1000} s, ${waitingFor}`);
    }

    /** client-node's own `Exec` ignores backpressure, and would hold a whole database in memory. */
    private async exec(command: string[], { input, output }: { input?: Readable; output?: Writable }): Promise<void> {
        const { WebSocketHandler } = await import("@kubernetes/client-node/dist/web-socket-handler.js");
        const { api, namespace, filesPodName } = this.objects;
        // The container is named, since the pod may have been given a sidecar.
        const stdin = String(input !== undefined);
        const query = new URLSearchParams({ container: CONTAINER, stdin, stdout: "true", stderr: "true" });
        for (const word of command) query.append("command", word);
        const said = { errors: "", status: "" };
        let pause: (() => void) | undefined = undefined;
        const path = `/api/v1/namespaces/${namespace}/pods/${filesPodName}/exec?${query.toString()}`;
        const link = await api.upgrade(`running a command in the pod ${filesPodName}`, (config) =>
            new WebSocketHandler(config).connect(path, null, (channel, data) => {
                if (channel === STDOUT && output?.write(data) === false) pause?.();
                if (channel === STDERR) said.errors += data.toString();
                if (channel === STATUS) said.status += data.toString();
                return true;
            }),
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

/** With our labels, the member's Services would send clients to this pod. */
function withoutOurs(entries: Record<string, string> = {}): Record<string, string> {
    return Object.fromEntries(Object.entries(entries).filter(([name]) => !name.startsWith(OWN_PREFIX)));
}
