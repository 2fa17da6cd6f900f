import { quote } from "../../base/quote";
import type { NodeLayout } from "../../etcd/config/config";
import type { Json, NodeSpec } from "../../spec/node-spec";
import { REVOCATION_FILE, tlsStateOf } from "../tls-files";
import type { Driver, LogRequest, MachineCommand, NodeState, Peer, TicketFiles } from "../driver";
import type { Pool } from "../pool";
import { wasUsedScript } from "../remains";
import { noteIn } from "../ticket-note";
import { Tunnel } from "../tunnel";
import { removeClaimScript, swapClaim } from "./claim";
import type { SshLogin } from "./connection/login";
import { Session } from "./connection/session";
import {
    gatherSeedScript,
    hasData,
    printSetAsideScript,
    pruneScript,
    seedOf,
    setAsideIn,
    setAsideScript,
    takeSeedScript,
} from "./data";
import { install, requireNewHomesFitScript } from "./install";
import { putAliasScript, removeAliasScript } from "./installed/alias";
import { dropInIn, putDropInScript, removeDropInScript, setDropInScript, type UnitOptions } from "./installed/drop-in";
import {
    areSame,
    moveHomesScript,
    printRecordScript,
    recordIn,
    recordOf,
    requireMoveMounted,
    type HomeRecord,
} from "./installed/homes";
import { markNewNodeScript } from "./installed/marks";
import {
    findingsIn,
    linkProgramScript,
    printNodeScript,
    putNodeScript,
    unitsOf,
    type Finding,
    type Place,
} from "./installed/node";
import { printTlsScript, tlsFilesIn, type TlsFiles } from "./installed/tls";
import type { Unit } from "./installed/units";
import {
    listenersOf,
    LOOPBACK,
    portIn,
    printAddressesScript,
    printBindableScript,
    printTakenPortsScript,
    requireFreePorts,
    requireListenable,
    type ListenerOptions,
} from "./listeners";
import { pathsIn, pathsOf, type Paths } from "./paths";
import { checkMachine, checkNetwork, probe } from "./preflight";
import { printProcessScript, processIn, stopScript } from "./process";
import { parseTemplate, revisionOf, TAINTED_REVISION, templateOf } from "./revision";
import { decoded, exclusively, requireMounted, valuesOf, writeFiles } from "./scripts";
import { changeIfTicketIs, configOf, printTicketScript } from "./ticket";
import { removeTimerScript } from "./backup/timer";
import { fetchDatabase, plant } from "./transfer";
import { execute, readBusyState } from "./operating/command";
import { streamLog } from "./operating/log";
import { joinSocket } from "./connection/join-socket";
import { removeUserScript } from "./installed/user";

export type SshOptions = ListenerOptions &
    Partial<Record<"walDir" | "mirror" | "device", string>> & {
        dataDir: string;
        volumeSize?: number;
        unit?: UnitOptions;
    };

const POLL_MS = 50;
const TUNNEL_MS = 5000;
const LOG_LINES = 200;

export function createDriver(node: NodeSpec, credentials: Json | undefined, pool: Pool): Driver {
    if (!credentials) throw new Error("the stack has no SSH login for it");
    return new SshDriver(node, credentials as SshLogin, pool);
}

const isTainted = (running: boolean, findings: Finding[]): boolean =>
    running && findings.some(({ needsRestart }) => needsRestart);

/** A node that is a systemd unit on a machine that SSH reaches. */
export class SshDriver implements Driver {
    readonly pollMs = POLL_MS;
    readonly takesRevocations = true;
    readonly mirror: string | undefined;
    readonly logLocation: string;
    private readonly options: SshOptions;
    /** Where the spec asks for the files. `paths` is where they are. */
    private readonly wanted: Paths;
    private readonly session: Session;
    private readonly tunnels = new Map<string, Tunnel>();
    /** If it changes, the node is outdated. */
    private readonly revision: string;
    /** We have stopped etcd, and have not started it since. A reboot may have. */
    private isHeldStopped = false;
    // What we last read from the machine.
    private tlsFiles: TlsFiles = [];
    private homes: HomeRecord;
    private listen: NodeLayout["listen"];
    /** Of the ticket. Undefined until the machine has been asked. */
    private config: Record<string, unknown> | undefined;

    constructor(
        protected readonly node: NodeSpec,
        login: SshLogin,
        pool: Pool,
    ) {
        this.options = node.options as SshOptions;
        const { dataDir, walDir } = this.options;
        this.mirror = this.options.mirror;
        this.wanted = pathsOf(node.peerUrl, dataDir, node.role, walDir);
        this.homes = recordOf(this.wanted, []);
        this.logLocation = `\`journalctl -u ${this.paths.unit}\` on ${new URL(node.peerUrl).hostname}`;
        this.session = new Session(login, pool);
        this.listen = listenersOf(this.options, node.peerUrl);
        this.revision = revisionOf(node, this.options);
    }

    get layout(): NodeLayout {
        const { data, wal, settings } = this.paths;
        return { dataDir: data, walDir: wal, tlsDir: settings, listen: this.listen };
    }

    private get paths(): Paths {
        return { ...this.wanted, ...pathsIn(this.homes) };
    }

    private get place(): Place {
        return { paths: this.paths, device: this.options.device };
    }

    async prepare(version: string): Promise<string[]> {
        if (!this.config) await this.checkSpec();
        const { homes: present, paths, wanted, config } = this;
        // Until a member is rebuilt, its ticket has the name that etcd knows it by.
        const alias = typeof config?.name === "string" ? putAliasScript(paths, config.name) : ":";
        // A parked node gets all that its first ticket would bring, so that its turn needs no reload of systemd.
        const beforeUnits = `if [ -e ${paths.config} ]; then ${alias}; else ${this.putNameAndOptionsScript()}; fi`;
        return install(this.session, { ...this.options, paths, version }, { present, wanted, beforeUnits });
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
        const { state, findings } = await this.look();
        const { ticket } = state;
        if (ticket === undefined) return;
        // First, because the repair removes the evidence.
        if (isTainted(state.running, findings)) await this.change(this.writeSettings({ revision: TAINTED_REVISION }));
        const wanted = noteIn(ticket).version ?? version;
        await this.prepare(wanted);
        const { paths, place, session } = this;
        const link = findings.some(({ isWrongLink }) => isWrongLink) ? linkProgramScript(paths, wanted) : "";
        const script = `${putNodeScript(place, this.unitsFor(ticket))}\n${link}\nsync -f /etc ${paths.programs}`;
        await changeIfTicketIs(session, paths, [ticket], script);
    }

    async readTicket(): Promise<string | undefined> {
        return decoded(valuesOf(await this.locate(), "ticket")[0]);
    }

    async writeTicket(ticket: TicketFiles): Promise<void> {
        const { config, flags, version, tls, revocations, replaces, isNew, template } = ticket;
        const { settings, programs } = this.paths;
        if (isNew) await this.prepare(version);
        const earlier = parseTemplate(template);
        const revision = isNew ? this.revision : earlier.revision;
        const files = {
            ...tls,
            ...(revocations && { [REVOCATION_FILE]: revocations }),
            ...(revision && { revision }),
            "etcd.json": config,
        };
        const writes = [this.writeSettings(files)];
        if (isNew) writes.unshift(this.putNameAndOptionsScript());
        else if (revision) writes.unshift(setDropInScript(this.paths, earlier.dropIn));
        if (isNew || flags) writes.unshift(putNodeScript(this.place, unitsOf(this.place, flags)));
        // A reboot since our stop has started etcd on the old ticket, and `start` would leave it so.
        // With no ticket it cannot have, so a join does not wait for systemctl.
        if (isNew) writes.unshift(`if [ -e ${this.paths.config} ]; then ${stopScript(this.paths)}; fi`);
        else if (revision) writes.unshift(stopScript(this.paths));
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
        this.isHeldStopped = false;
        // `restart`, because `start` would wait out the pause after a crash.
        await this.change(`systemctl -q is-active ${unit} || systemctl restart --no-block ${unit}`);
    }

    async stop(): Promise<void> {
        await this.change(stopScript(this.paths));
        this.isHeldStopped = true;
    }

    async park(): Promise<void> {
        await this.locate();
        const { paths, node, homes, wanted } = this;
        // If the ticket has another name, it belongs to the node that this one replaces on the same machine.
        const { name = node.name } = this.config ?? {};
        const output = await this.changeHomes(`${stopScript(this.paths)}
            ${requireMounted(paths)}
            ${setAsideScript(paths)}
            ${name === node.name ? "" : markNewNodeScript(paths)}
            rm -f ${paths.config}; sync -f ${quote(paths.home)} /etc 2>/dev/null || true
            ${moveHomesScript(homes, wanted)}
            ${printBindableScript(paths, node.peerUrl)}`);
        this.listen = listenersOf(this.options, node.peerUrl, output);
    }

    async plant(folder: string, version: string): Promise<void> {
        await this.prepare(version);
        await plant(this.session, this.wanted, this.homes.all, folder);
    }

    async activate(): Promise<void> {
        await this.locateOnce();
        const { paths, wanted, homes } = this;
        // A reboot since our stop has started etcd on the data that is about to move.
        await this.changeHomes(`${stopScript(this.paths)}
            ${requireMounted(paths)}
            ${requireMoveMounted(homes, wanted)}
            ${gatherSeedScript(wanted, homes.all)}
            if [ -d ${seedOf(wanted)} ]; then
                ${setAsideScript(paths)}
                ${moveHomesScript(homes, wanted)}
                ${takeSeedScript(wanted)}
            fi`);
    }

    async fetchDatabase(scratch: string): Promise<string> {
        await this.locateOnce();
        // A copy of a file that etcd is writing can be torn. A run that only looks at a member must not stop it, though.
        const first = this.isHeldStopped ? stopScript(this.paths) : "";
        return fetchDatabase(this.session, this.paths, scratch, first);
    }

    async prune(name: string): Promise<void> {
        await this.locateOnce();
        await this.change(`${requireMounted(this.paths)}\n${pruneScript(this.homes.all, name)}`);
    }

    async erase(ticket?: string | null): Promise<void> {
        await this.locateOnce();
        const { name, unit, unitFile, settings, programs } = this.paths;
        // Delete the data before the ticket, so that a half-erased node is never mistaken for a member.
        const script = `${stopScript(this.paths)}
            ${removeTimerScript(this.paths)}
            ${removeAliasScript(this.paths)}
            ${removeDropInScript(this.paths)}
            rm -rf /etc/systemd/system/multi-user.target.wants/${unit} ${unitFile}
            systemctl daemon-reload; systemctl reset-failed ${unit} 2>/dev/null || true
            ${requireMounted(this.paths)}
            rm -rf ${this.homes.all.map(quote).join(" ")}
            ${removeClaimScript(this.paths)}
            rm -rf ${settings} ${programs}
            ${removeUserScript(name)}`;
        if (ticket === undefined) await this.change(script);
        else await changeIfTicketIs(this.session, this.paths, [ticket, null], script);
    }

    readLog(): Promise<string> {
        return this.session.run(`journalctl -q --no-pager -o cat -n ${LOG_LINES} -u ${this.paths.unit}`);
    }

    streamLog(request: LogRequest): Promise<void> {
        return streamLog(this.session, this.paths, request);
    }

    execute(command: MachineCommand): Promise<void> {
        return execute(this.session, this.paths, this.node.name, command);
    }

    async whyBusy(): Promise<string | undefined> {
        return (await readBusyState(this.session, this.paths)).busy;
    }

    reach(listener: "client" | "metrics"): Promise<string> {
        const tunnel =
            this.tunnels.get(listener) ??
            new Tunnel(async (socket) => {
                const channel = await this.forward(listener);
                joinSocket(socket, channel);
            });
        this.tunnels.set(listener, tunnel);
        return tunnel.address;
    }

    close(): void {
        for (const tunnel of this.tunnels.values()) tunnel.close();
    }

    /** etcd listens on the port in its ticket until its restart. If that fails, the ticket may have been edited since. */
    private forward(listener: "client" | "metrics"): ReturnType<Session["forward"]> {
        const wanted = this.options.ports[listener];
        const port = portIn(this.config?.[`listen-${listener}-urls`]) ?? wanted;
        const channel = this.session.forward(LOOPBACK, port, TUNNEL_MS);
        return port === wanted ? channel : channel.catch(() => this.session.forward(LOOPBACK, wanted, TUNNEL_MS));
    }

    /** Runs the script, and learns the ticket and where the data is. It works while a disk is not mounted. */
    private async locate(script = ""): Promise<string> {
        const { wanted } = this;
        const output = await this.session.run(`${script}\n${printTicketScript(wanted)}\n${printRecordScript(wanted)}`);
        const ticket = decoded(valuesOf(output, "ticket")[0]);
        this.config = configOf(ticket);
        this.homes = recordIn(output, ticket, wanted);
        return output;
    }

    /** A run inspects a node before each step, so in a run this costs no round trip. */
    private async locateOnce(): Promise<void> {
        if (!this.config) await this.locate();
    }

    /**
     * Runs before any member is touched. Throws if `listen` or a port cannot work. A node that has no data moves to its
     * new folders at once.
     */
    private async checkSpec(): Promise<void> {
        const { node, options, wanted } = this;
        const addresses = options.listen ? printAddressesScript(node.peerUrl) : "";
        const output = await this.locate(`${addresses}\n${printTakenPortsScript(wanted.name)}`);
        if (options.listen) requireListenable(options.listen, output);
        requireFreePorts(options, this.config ?? {}, output);
        const { paths, homes } = this;
        if (areSame(homes, wanted)) return;
        const isBlank = node.role === "proxy" ? "true" : `[ ! -e ${paths.config} ] && [ ! -e ${quote(paths.data)} ]`;
        await this.changeHomes(`${requireMounted(paths)}
            if ${isBlank}; then ${requireNewHomesFitScript(homes, wanted)}
                ${moveHomesScript(homes, wanted)}
            fi`);
    }

    private changeHomes(script: string): Promise<string> {
        return this.locate(exclusively(this.paths, script));
    }

    private async look(): Promise<{ state: NodeState; findings: Finding[] }> {
        const { homes, tlsFiles } = this;
        const { settings, database, claim } = this.paths;
        const output = await this.locate(`
            ${requireMounted(this.paths)}
            ${requireMoveMounted(homes, this.wanted)}
            ${printProcessScript(this.paths)}
            ${printNodeScript(this.place)}
            ${printTlsScript(this.paths, tlsFiles)}
            if ${hasData(this.paths)}; then echo data=yes; elif ${wasUsedScript(database)}; then echo remains=yes; fi
            ${printSetAsideScript(homes.all)}
            if [ -e ${claim} ] && claim=$(cat ${claim} 2>/dev/null); then echo "claim=$claim"; fi
            ${printBindableScript(this.paths, this.node.peerUrl)}
            if [ -e ${settings}/revision ]; then printf 'revision=%s\\n' "$(cat ${settings}/revision)"; fi`);
        // The script has looked in the wrong folders.
        if (!areSame(homes, this.homes) || this.homes.all.some((home) => !homes.all.includes(home))) return this.look();
        const value = (name: string): string | undefined => valuesOf(output, name)[0];
        this.listen = listenersOf(this.options, this.node.peerUrl, output);
        this.tlsFiles = tlsFilesIn(output, tlsFiles);
        const { running, problem } = processIn(output);
        const ticket = decoded(value("ticket"));
        // A parked node is installed afresh at its turn.
        const findings = ticket === undefined ? [] : findingsIn(output, this.place, this.unitsFor(ticket), ticket);
        const { "advertise-client-urls": clientUrl = this.node.clientUrl } = this.config ?? {};
        const isCurrent = value("revision") === this.revision && clientUrl === this.node.clientUrl;
        const state = {
            running,
            hasData: value("data") !== undefined,
            ticket,
            claim: decoded(value("claim")),
            remains: value("remains") && database,
            setAside: setAsideIn(output),
            problem,
            // Even if it is stopped, since its old addresses or options may be why.
            outdated: isTainted(running, findings) || ((running || ticket !== undefined) && !isCurrent),
            misplaced: !areSame(this.homes, this.wanted),
            template: templateOf(value("revision"), dropInIn(output)),
            drift: findings.map(({ words }) => words),
            ...tlsStateOf(this.tlsFiles),
        };
        return { state, findings };
    }

    private change(script: string): Promise<string> {
        return this.session.run(exclusively(this.paths, script));
    }

    private writeSettings(files: Record<string, string | Uint8Array>): string {
        const { settings, name } = this.paths;
        return writeFiles(
            Object.entries(files).map(([file, content]) => [`${settings}/${file}`, content]),
            { owner: name, mode: "640" },
        );
    }

    private putNameAndOptionsScript(): string {
        const { paths, node, options } = this;
        const unit = node.role === "proxy" ? undefined : (options.unit ?? {});
        return `${putAliasScript(paths, node.name)}\n${putDropInScript(paths, node.name, unit)}`;
    }

    private unitsFor(ticket: string): Unit[] {
        return unitsOf(this.place, this.node.role === "proxy" ? (noteIn(ticket).flags ?? null) : undefined);
    }
}
