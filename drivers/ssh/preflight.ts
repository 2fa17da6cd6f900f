// Finds what would break a join, before the node becomes a member.
import { once } from "node:events";
import { messageOf } from "../../base/errors";
import type { Ports } from "../../etcd/config/ports";
import { Curable, curesOf, Unfit } from "../errors";
import type { Peer } from "../driver";
import { quote } from "../../base/quote";
import { hostOf, portOf } from "../../base/addresses";
import { listOf } from "./installed/homes";
import { printTakenPortsScript, takenPortsIn } from "./listeners";
import type { Paths } from "./paths";
import { valuesOf } from "./scripts";
import type { Session } from "./connection/session";

/** etcd preallocates two write-ahead logs of 64 MB when it starts. */
export const LEAST_FREE_MB = 256;
const MAX_SKEW_SECONDS = 30;
/** etcd's hardware guide asks for an fsync within this. */
const SLOW_SYNC_MS = 10;
const SYNCS = 20;
const DIAL_MS = 5000;

/** Throws Unfit, or returns warnings. */
export async function checkMachine(session: Session, paths: Paths, ports: Ports): Promise<string[]> {
    const homes = listOf(paths);
    // Each write waits for the disk of the log.
    const synced = paths.walHome ?? paths.home;
    const began = Date.now();
    const output = await session.run(`cd ${quote(synced)}
        echo "clock=$(date +%s)"
        stat -f -c 'free=%a %S' ${homes.map(quote).join(" ")}
        ${printTakenPortsScript()}
        from=$(date +%s%N)
        if dd if=/dev/zero of=.probe bs=4k count=${SYNCS} oflag=dsync status=none; then echo "sync=$(($(date +%s%N) - from))"; fi
        rm -f .probe`);
    const [clock = NaN] = valuesOf(output, "clock").map(Number);
    // The machine's clock was read at some unknown moment during the command.
    const skew = Math.round(Math.max(0, began / 1000 - clock, clock - Date.now() / 1000));
    const listening = takenPortsIn(output);

    const faults = [
        ...Object.entries(ports).flatMap(([role, port]) =>
            listening.includes(port) ? `its ${role} port ${port} is in use. Free it, or pass other \`ports\`` : [],
        ),
        ...homes.flatMap((home, index) => {
            const [blocks = 0, blockBytes = 0] = valuesOf(output, "free")[index]?.split(" ").map(Number) ?? [];
            const freeMb = Math.floor((blocks * blockBytes) / 2 ** 20);
            if (freeMb >= LEAST_FREE_MB) return [];
            return `the disk of ${home} is full, with ${freeMb} MB free. etcd needs ${LEAST_FREE_MB} MB to start`;
        }),
        ...(skew > MAX_SKEW_SECONDS
            ? [`its clock and the one where Pulumi runs are ${skew} s apart. Turn on NTP on both`]
            : []),
    ];
    if (faults.length > 0) throw new Unfit(faults.join("; "));
    const syncMs = Number(valuesOf(output, "sync")) / 1e6 / SYNCS;
    return syncMs > SLOW_SYNC_MS
        ? [
              `an fsync in ${synced} takes ${syncMs.toFixed(0)} ms, and etcd wants ${SLOW_SYNC_MS} ms at most. Use a faster disk`,
          ]
        : [];
}

/** etcd would promote a learner that can dial out but cannot be dialled, so we test both directions. */
export async function checkNetwork(session: Session, peerUrl: string, peers: Peer[]): Promise<void> {
    const { port } = new URL(peerUrl);
    // This listens on the peer port until its stdin closes, which also happens if the connection drops.
    const listener = await session.start(
        `sh -c 'systemd-socket-activate --accept -l ${port} /bin/true & read _; kill $!; wait'`,
        (peers.length + 2) * DIAL_MS,
    );
    const closed = once(listener.resume(), "close");
    try {
        // sudo or a login script may warn of something first.
        let said = "";
        const listening = new Promise<void>((resolve) => {
            listener.stderr.on("data", (chunk: Buffer) => {
                said += chunk.toString();
                if (said.includes("Listening")) resolve();
            });
        });
        await Promise.race([listening, closed]);
        if (!said.includes("Listening")) throw new Error(`could not listen on its peer port: ${said.trim()}`);
        const requireListener = (): Promise<void> =>
            probe(session, `tcp://127.0.0.1:${port}`).catch((error: unknown) => {
                if (isProhibited(error))
                    throw new Unfit("its sshd forwards no ports. Set `AllowTcpForwarding local` there");
                throw new Curable(`the test of its peer port was cut short: ${messageOf(error)}`, curesOf(error));
            });
        await requireListener();
        const unfit = (what: string) => async (error: unknown) => {
            if (!(error instanceof Unfit)) throw error;
            await requireListener();
            throw new Unfit(
                `${what}: ${error.message}. Open the peer port between the members, or correct \`peerAddress\``,
            );
        };
        for (const peer of peers) {
            await Promise.all([
                peer.dial?.(peerUrl).catch(unfit(`${peer.name} cannot reach it at ${peerUrl}`)),
                probe(session, peer.peerUrl).catch(unfit(`it cannot reach ${peer.name} at ${peer.peerUrl}`)),
            ]);
        }
    } finally {
        listener.end();
        await closed;
    }
}

const isProhibited = (error: unknown): boolean => /prohibited|open failed$/.test(messageOf(error));

/** Throws Unfit if the machine cannot connect to the URL. A failure of SSH itself says nothing about that route. */
export async function probe(session: Session, url: string): Promise<void> {
    await session.connect();
    try {
        (await session.forward(hostOf(url), portOf(url), DIAL_MS)).close();
    } catch (error) {
        const [, reason] = /^(?:\(SSH\) Channel open failure: |(?=no answer from))(.*)/.exec(messageOf(error)) ?? [];
        throw reason === undefined ? error : new Unfit(reason);
    }
}
