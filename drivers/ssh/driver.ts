import { quote } from "../../base/quote";
import type { NodeLayout } from "../../etcd/config/config";
import type { Ports } from "../../etcd/config/ports";
import type { Json, NodeSpec } from "../../spec/node-spec";
import { REVOCATION_FILE, type Driver, type NodeState, type Peer, type TicketFiles } from "../driver";
import type { Pool } from "../pool";
import { wasUsedScript } from "../remains";
import { requireSetAside, setAsideAmong } from "../set-aside";
import { noteIn } from "../ticket-note";
import { Tunnel } from "../tunnel";
import { removeClaimScript, swapClaim } from "./claim";
import type { SshLogin } from "./connection/login";
import { Session } from "./connection/session";
import { install } from "./install";
import {
    findingsIn,
    linkProgramScript,
    printNodeScript,
    putNodeScript,
    tlsStateIn,
    unitsOf,
    type Finding,
    type Place,
} from "./installed/node";
import { stopUnitScript, type Unit } from "./installed/units";
import { pathsOf, type Paths } from "./paths";
import { EVERY_ADDRESS, markNewNodeScript, peerListenerOf, printBindableScript } from "./peer-listener";
import { checkMachine, checkNetwork, probe } from "./preflight";
import { decoded, exclusively, requireMounted, valuesOf, writeFile } from "./scripts";
import { changeIfTicketIs, configOf, printTicketScript } from "./ticket";
import { removeTimerScript } from "./timer";
import { fetchDatabase, plant, seedOf } from "./transfer";

export type SshOptions = Record<"dataDir" | "metricsHost", string> &
    Partial<Record<"mirror" | "device", string>> & { ports: Ports; volumeSize?: number };

const POLL_MS = 50;
const TUNNEL_MS = 5000;
const LOG_LINES = 200;
/** It equals no real revision, so the node stays outdated until its next new ticket. */
const TAINTED_REVISION = "edited";

export function createDriver(node: NodeSpec, credentials: Json | undefined, pool: Pool): Driver {
    if (!credentials) throw new Error("the stack has no SSH login for it");
    return new SshDriver(node, credentials as SshLogin, pool);
}

const isTainted = (running: boolean, findings: Finding[]): boolean => running && findings.some(({ taints }) => taints);

/** A node that is a systemd unit on a machine that SSH reaches. */
export class SshDriver implements Driver {
    readonly pollMs = POLL_MS;
    readonly takesRevocations = true;
    readonly layout: NodeLayout;
    readonly mirror: string | undefined;
    readonly logLocation: string;
    private readonly options: SshOptions;
    private readonly paths: Paths;
    private readonly place: Place;
    private readonly session: Session;
    private readonly tunnels = new Map<string, Tunnel>();
    /** The inputs of a ticket other than the version and the settings. If they change, the node is outdated. */
    private readonly revision: string;

    constructor(
        protected readonly node: NodeSpec,
        login: SshLogin,
        pool: Pool,
    ) {
        this.options = node.options as SshOptions;
        const { dataDir, ports, metricsHost } = this.options;
        this.mirror = this.options.mirror;
        this.paths = pathsOf(node.peerUrl, dataDir, node.role);
        this.place = { paths: this.paths, device: this.options.device };
        this.logLocation = `\`journalctl -u ${this.paths.unit}\` on ${new URL(node.peerUrl).hostname}`;
        this.session = new Session(login, pool);
        const listen = {
            client: `${EVERY_ADDRESS}:${ports.client}`,
            peer: `${EVERY_ADDRESS}:${ports.peer}`,
            metrics: `${metricsHost}:${ports.metrics}`,
        };
        this.layout = { dataDir: this.paths.data, tlsDir: this.paths.settings, listen };
        this.revision = JSON.stringify([node.clientNames ?? [], ports.metrics]);
    }

    prepare(version: string): Promise<string[]> {
        return install(this.session, { ...this.options, paths: this.paths, version });
    }

    async preflight(version: string, peers: Peer[]): Promise<string[]> {
        // The machine may have been emptied since it was prepared.
        await this.prepare(version);
        const warnings = await checkMachine(this.session, this.paths, this.options.ports);
        await checkNetwork(this.session, this.node.peerUrl, peers);
        return warnings;
    }

    dial(url: string): Promise<void> {
        return probe(this.session, url);
    }

    async inspect(): Promise<NodeState> {
        return (await this.look()).state;
    }

    async repair(version: string): Promise<void> {
        const { paths, place, session } = this;
        const { state, findings } = await this.look();
        const { ticket } = state;
        if (ticket === undefined) return;
        // First, because the repair removes the evidence.
        if (isTainted(state.running, findings)) await this.change(this.writeSetting("revision", TAINTED_REVISION));
        const wanted = noteIn(ticket).version ?? version;
        await this.prepare(wanted);
        const link = findings.some(({ isOfLink }) => isOfLink) ? linkProgramScript(paths, wanted) : "";
        const script = `${putNodeScript(place, this.unitsFor(ticket))}\n${link}\nsync -f /etc ${paths.programs}`;
        await changeIfTicketIs(session, paths, [ticket], script);
    }

    async readTicket(): Promise<string | undefined> {
        return decoded(valuesOf(await this.session.run(printTicketScript(this.paths)), "ticket")[0]);
    }

    async writeTicket(ticket: TicketFiles): Promise<void> {
        const { config, flags, version, tls, revocations, replaces, isNew, template } = ticket;
        const { settings, programs } = this.paths;
        if (isNew) await this.prepare(version);
        const revision = isNew ? this.revision : template;
        const files = {
            ...tls,
            ...(revocations && { [REVOCATION_FILE]: revocations }),
            ...(revision && { revision }),
            "etcd.json": config,
        };
        const writes = Object.entries(files).map(([file, text]) => this.writeSetting(file, text));
        if (isNew || flags) writes.unshift(putNodeScript(this.place, unitsOf(this.place, flags)));
        // A reboot since our stop has started etcd on the old ticket, and `start` would leave it so.
        if (revision) writes.unshift(this.stopScript());
        // Switch the program together with the ticket, since the machine may reboot before we start etcd.
        const script = `${writes.join("\n")}\n${linkProgramScript(this.paths, version)}; sync ${settings} ${programs}`;
        if (replaces === undefined) await this.change(script);
        else await changeIfTicketIs(this.session, this.paths, [replaces, config], script);
    }

    swapClaim(expected: string | undefined, next: string | undefined): Promise<boolean> {
        return swapClaim(this.session, this.paths, expected, next);
    }

    async start(): Promise<void> {
        const { unit } = this.paths;
        // `restart`, because `start` would wait out the pause after a crash.
        await this.change(`systemctl -q is-active ${unit} || systemctl restart --no-block ${unit}`);
    }

    async stop(): Promise<void> {
        await this.change(this.stopScript());
    }

    async park(): Promise<void> {
        const { paths, node } = this;
        // If the ticket has another name, it belongs to the node that this one replaces on the same machine.
        const { name = node.name } = configOf(await this.readTicket());
        const output = await this.change(`${this.stopScript()}
            ${requireMounted(paths)}
            ${this.setAsideScript()}
            ${name === node.name ? "" : markNewNodeScript(paths)}
            rm -f ${paths.config}; sync -f ${quote(paths.home)} /etc 2>/dev/null || true
            ${printBindableScript(paths, node.peerUrl)}`);
        this.layout.listen.peer = peerListenerOf(output, node.peerUrl, this.options.ports.peer);
    }

    async plant(folder: string, version: string): Promise<void> {
        await this.prepare(version);
        await plant(this.session, this.paths, folder);
    }

    async activate(): Promise<void> {
        const [seed, data] = [seedOf(this.paths), quote(this.paths.data)];
        // A reboot since our stop has started etcd on the data that is about to move.
        await this.change(`${this.stopScript()}
            ${requireMounted(this.paths)}
            if [ -d ${seed} ]; then ${this.setAsideScript()}; mv ${seed} ${data}; sync -f ${data}; fi`);
    }

    fetchDatabase(scratch: string): Promise<string> {
        return fetchDatabase(this.session, this.paths, scratch);
    }

    async prune(name: string): Promise<void> {
        const folder = quote(`${this.paths.home}/${requireSetAside(name)}`);
        await this.change(`${requireMounted(this.paths)}\nrm -rf ${folder}`);
    }

    async erase(ticket?: string | null): Promise<void> {
        const { name, unit, unitFile, home, settings, programs } = this.paths;
        // Delete the data before the ticket, so that a half-erased node is never mistaken for a member.
        const script = `${this.stopScript()}
            ${removeTimerScript(this.paths)}
            rm -rf /etc/systemd/system/multi-user.target.wants/${unit} ${unitFile}
            systemctl daemon-reload; systemctl reset-failed ${unit} 2>/dev/null || true
            ${requireMounted(this.paths)}
            rm -rf ${quote(home)}
            ${removeClaimScript(this.paths)}
            rm -rf ${settings} ${programs}
            if id ${name} >/dev/null 2>&1; then userdel ${name}; fi
            if getent group ${name} >/dev/null; then groupdel ${name}; fi
            rm -f /run/${name}.lock`;
        if (ticket === undefined) await this.change(script);
        else await changeIfTicketIs(this.session, this.paths, [ticket, null], script);
    }

    readLog(): Promise<string> {
        return this.session.run(`journalctl -q --no-pager -o cat -n ${LOG_LINES} -u ${this.paths.unit}`);
    }

    reach(listener: "client" | "metrics"): Promise<string> {
        const tunnel =
            this.tunnels.get(listener) ??
            new Tunnel(async (socket) => {
                const channel = await this.session.forward("127.0.0.1", this.options.ports[listener], TUNNEL_MS);
                if (socket.destroyed) channel.close();
                channel.on("error", () => socket.destroy()).on("close", () => socket.end());
                socket
                    .on("close", () => {
                        channel.resume().close();
                    })
                    .pipe(channel)
                    .pipe(socket);
            });
        this.tunnels.set(listener, tunnel);
        return tunnel.address;
    }

    close(): void {
        for (const tunnel of this.tunnels.values()) tunnel.close();
    }

    private async look(): Promise<{ state: NodeState; findings: Finding[] }> {
        const { unit, settings, home, database, claim } = this.paths;
        const output = await this.session.run(`
            ${requireMounted(this.paths)}
            shown=$(systemctl show -p ActiveState -p SubState -p Result -p ExecMainStatus -p Job -p MainPID ${unit})
            echo "$shown"; pid=\${shown##*MainPID=}; pid=\${pid%%[!0-9]*}
            ${printNodeScript(this.place)}
            if ${this.hasData()}; then echo data=yes; elif ${wasUsedScript(database)}; then echo remains=yes; fi
            ls ${quote(home)} 2>/dev/null | sed 's/^/file=/'
            if claim=$(cat ${claim} 2>/dev/null); then echo "claim=$claim"; fi
            ${printTicketScript(this.paths)}
            ${printBindableScript(this.paths, this.node.peerUrl)}
            if [ -e ${settings}/revision ]; then printf 'revision=%s\\n' "$(cat ${settings}/revision)"; fi`);
        const value = (name: string): string | undefined => valuesOf(output, name)[0];
        this.layout.listen.peer = peerListenerOf(output, this.node.peerUrl, this.options.ports.peer);
        const result = value("Result");
        const isUp =
            ["active", "activating", "deactivating"].includes(value("ActiveState") ?? "") &&
            !value("SubState")?.startsWith("auto-restart");
        // A queued systemd job, as at boot, is about to start etcd.
        const running = isUp || Number(value("Job")) > 0;
        const reason =
            result === "exit-code"
                ? `etcd exited with code ${value("ExecMainStatus") ?? ""}`
                : `systemd ended it with the result ${result ?? ""}`;
        const ticket = decoded(value("ticket"));
        // A parked node is installed afresh at its turn.
        const findings = ticket === undefined ? [] : findingsIn(output, this.place, this.unitsFor(ticket), ticket);
        const state = {
            running,
            hasData: value("data") !== undefined,
            ticket,
            claim: decoded(value("claim")),
            remains: value("remains") && database,
            setAside: setAsideAmong(valuesOf(output, "file")),
            problem: running || result === "success" ? undefined : { reason, lasting: false },
            outdated: isTainted(running, findings) || (running && value("revision") !== this.revision),
            template: value("revision"),
            drift: findings.map(({ words }) => words),
            ...tlsStateIn(output),
        };
        return { state, findings };
    }

    private change(script: string): Promise<string> {
        return this.session.run(exclusively(this.paths, script));
    }

    private writeSetting(file: string, content: string | Uint8Array): string {
        return writeFile(`${this.paths.settings}/${file}`, content, { owner: this.paths.name, mode: "640" });
    }

    private unitsFor(ticket: string): Unit[] {
        return unitsOf(this.place, this.node.role === "proxy" ? (noteIn(ticket).flags ?? null) : undefined);
    }

    /** A frozen process is killed. If it were woken, it would act on what it knew before, and take seconds to end. */
    private stopScript(): string {
        const { unit } = this.paths;
        return `pid=$(systemctl show -p MainPID ${unit} 2>/dev/null || true); pid=\${pid#*=}
            if grep -qs '^State:.T' /proc/$pid/status; then kill -KILL $pid || true; fi
            ${stopUnitScript(unit)}`;
    }

    /** Even with no write-ahead log, the database may be the only copy of the keys. `rmdir` removes only an empty folder. */
    private setAsideScript(): string {
        const data = quote(this.paths.data);
        return `if [ -e ${data} ] && ! rmdir ${data} 2>/dev/null; then mv ${data} ${data}.set-aside-"$(date +%s%N)"; fi`;
    }

    /** A shell condition. If the folder exists but cannot be read, the script fails, since that does not prove data loss. */
    private hasData(): string {
        const log = quote(`${this.paths.data}/member/wal`);
        return `{ files=$(ls ${log} 2>&1) || case $files in *"No such file"*) files= ;; *) echo "$files" >&2; exit 1 ;; esac; echo "$files" | grep -q '\\.wal$'; }`;
    }
}
