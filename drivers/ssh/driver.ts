import { quote } from "../../base/quote";
import type { NodeLayout } from "../../etcd/config/config";
import type { Ports } from "../../etcd/config/ports";
import type { Json, NodeSpec } from "../../spec/node-spec";
import { REVOCATION_FILE, type Driver, type NodeState, type Peer, type TicketFiles } from "../driver";
import type { Pool } from "../pool";
import { wasUsedScript } from "../remains";
import { requireSetAside, setAsideAmong } from "../set-aside";
import { Tunnel } from "../tunnel";
import { removeClaimScript, swapClaim } from "./claim";
import type { SshLogin } from "./connection/login";
import { Session } from "./connection/session";
import { install } from "./install";
import { pathsOf, type Paths } from "./paths";
import { EVERY_ADDRESS, markNewNodeScript, peerListenerOf, printBindableScript } from "./peer-listener";
import { checkMachine, checkNetwork, probe } from "./preflight";
import { decoded, exclusively, requireMounted, valuesOf, writeFile } from "./scripts";
import { changeIfTicketIs, configOf, printTicketScript } from "./ticket";
import { removeTimerScript } from "./timer";
import { fetchDatabase, plant, seedOf } from "./transfer";
import { serviceUnit } from "./unit";

export type SshOptions = Record<"dataDir" | "metricsHost", string> &
    Partial<Record<"mirror" | "device", string>> & { ports: Ports };

const POLL_MS = 50;
const TUNNEL_MS = 5000;
const LOG_LINES = 200;

export function createDriver(node: NodeSpec, credentials: Json | undefined, pool: Pool): Driver {
    if (!credentials) throw new Error("the stack has no SSH login for it");
    return new SshDriver(node, credentials as SshLogin, pool);
}

/** A node that is a systemd unit on a machine that SSH reaches. */
export class SshDriver implements Driver {
    readonly pollMs = POLL_MS;
    readonly takesRevocations = true;
    readonly layout: NodeLayout;
    readonly mirror: string | undefined;
    private readonly options: SshOptions;
    private readonly paths: Paths;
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
        const { unit, settings, home, database, claim } = this.paths;
        const output = await this.session.run(`
            ${requireMounted(this.paths)}
            systemctl show -p ActiveState -p SubState -p Result -p ExecMainStatus -p Job ${unit}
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
        return {
            running,
            hasData: value("data") !== undefined,
            ticket: decoded(value("ticket")),
            claim: decoded(value("claim")),
            remains: value("remains") && database,
            setAside: setAsideAmong(valuesOf(output, "file")),
            problem: running || result === "success" ? undefined : { reason, lasting: false },
            outdated: running && value("revision") !== this.revision,
            template: value("revision"),
        };
    }

    async readTicket(): Promise<string | undefined> {
        return decoded(valuesOf(await this.session.run(printTicketScript(this.paths)), "ticket")[0]);
    }

    async writeTicket(ticket: TicketFiles): Promise<void> {
        const { config, flags, version, tls, revocations, replaces, isNew, template } = ticket;
        const { settings, programs, name, unitFile } = this.paths;
        if (isNew) await this.prepare(version);
        const revision = isNew ? this.revision : template;
        const files = {
            ...tls,
            ...(revocations && { [REVOCATION_FILE]: revocations }),
            ...(revision && { revision }),
            "etcd.json": config,
        };
        const writes = Object.entries(files).map(([file, text]) =>
            writeFile(`${settings}/${file}`, text, { owner: name, mode: "640" }),
        );
        if (flags)
            writes.unshift(writeFile(unitFile, serviceUnit(this.paths, undefined, flags)), "systemctl daemon-reload");
        // Switch the program together with the ticket, since the machine may reboot before we start etcd.
        const script = `${writes.join("\n")}\nln -sfn etcd-${version} ${programs}/etcd; sync ${settings} ${programs}`;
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
        await this.change(`${requireMounted(this.paths)}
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

    private change(script: string): Promise<string> {
        return this.session.run(exclusively(this.paths, script));
    }

    private stopScript(): string {
        const { unit, unitFile } = this.paths;
        return `if [ -e ${unitFile} ] || systemctl -q is-active ${unit}; then systemctl stop ${unit}; fi`;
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
