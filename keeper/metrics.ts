// A keeper's Prometheus metrics and its health check. docs/keeper.md lists them, and the alert rules rely on them.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { Counter, Gauge, Registry } from "prom-client";
import type { Sighting } from "../reconciler/observe/observe";
import type { Deed } from "../reconciler/stored/keeper-records";
import type { KeeperOptions } from "../spec/keeper-kit";
import { REPAIRS } from "../spec/parts/keeper";

export class Metrics {
    private readonly registry = new Registry();
    private readonly state = this.gauge("state", "1 for the state that the keeper is in.", "state");
    private readonly givenUp = this.gauge(
        "repairs_given_up",
        "Repairs that failed so often that they wait for a person.",
    );
    private readonly lastLook = this.gauge("last_look_timestamp_seconds", "When it last inspected the nodes.");
    private readonly serving = this.gauge("member_serving", "Whether the member serves.", "member");
    private readonly expiry = this.gauge(
        "certificate_expiry_timestamp_seconds",
        "When the member's certificates expire.",
        "member",
    );
    private readonly repairs = new Counter({
        name: "etcd_keeper_repairs_total",
        help: "Repairs that have ended.",
        labelNames: ["repair", "result"],
        registers: [this.registry],
    });
    private readonly backupTime = this.gauge(
        "backup_timestamp_seconds",
        "Up to when the store has the cluster.",
        "kind",
    );
    private readonly backupFailing = this.gauge(
        "backup_failing",
        "1 while its snapshots or its changes are not saved.",
    );
    private readonly gaps = new Counter({
        name: "etcd_keeper_backup_gaps_total",
        help: "Gaps that it has found in the continuous backup.",
        registers: [this.registry],
    });
    private server: Server | undefined;

    constructor(
        cluster: string,
        private readonly isAlive: () => boolean,
    ) {
        this.registry.setDefaultLabels({ etcd_cluster: cluster });
        // Prometheus sees no increase in a counter that appears at 1.
        for (const repair of REPAIRS) for (const result of ["done", "failed"]) this.repairs.inc({ repair, result }, 0);
    }

    /** Does nothing once it listens. The port may be in use until the keeper that this one replaces has ended. */
    async listen(address: KeeperOptions["metrics"]): Promise<void> {
        if (!address || this.server) return;
        const server = createServer(({ url }, response) => {
            if (url === "/healthz") response.writeHead(this.isAlive() ? 200 : 503).end();
            else if (url !== "/metrics") response.writeHead(404).end();
            else
                void this.registry
                    .metrics()
                    .then((text) => response.writeHead(200, { "content-type": this.registry.contentType }).end(text));
        });
        await once(server.listen(address), "listening");
        this.server = server;
    }

    setState(state: string, givenUp: number): void {
        this.state.reset();
        this.state.set({ state }, 1);
        this.givenUp.set(givenUp);
    }

    saw({ observed, inspections }: Sighting): void {
        this.lastLook.setToCurrentTime();
        for (const gauge of [this.serving, this.expiry]) gauge.reset();
        for (const { id, name: member, health } of observed.nodes) {
            this.serving.set({ member }, Number(health === "ready"));
            const validity = inspections.get(id)?.file?.validity;
            if (validity) this.expiry.set({ member }, validity.expiresAt / 1000);
        }
    }

    count({ repair, result }: Deed): void {
        this.repairs.inc({ repair, result });
    }

    setBackupTime(kind: "snapshot" | "changes", time: number | undefined): void {
        if (time === undefined) this.backupTime.remove({ kind });
        else this.backupTime.set({ kind }, time / 1000);
    }

    setBackupFailing(isFailing: boolean): void {
        this.backupFailing.set(Number(isFailing));
    }

    countGap(): void {
        this.gaps.inc();
    }

    close(): void {
        this.server?.close().closeAllConnections();
    }

    private gauge(name: string, help: string, ...labelNames: string[]): Gauge {
        return new Gauge({ name: `etcd_keeper_${name}`, help, labelNames, registers: [this.registry] });
    }
}
