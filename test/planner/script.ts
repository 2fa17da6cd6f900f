// Plays a script: `>` lines are commands, `#` lines are comments, and all else is what the last command printed.
import { explainBlock } from "../../dynamic-providers/words/blocked";
import type { Step, Wait } from "../../planner/decisions";
import { reasonToKeep } from "../../planner/facts/guard";
import { forecast } from "../../planner/forecast";
import { isShown, wordsOf } from "../../planner/table";
import { viewOf, type View } from "../../planner/view";
import { planText } from "../../reconciler/report/plan-text";
import { Progress } from "../../reconciler/report/progress";
import { recoveryKey } from "../../spec/requests";
import { ModelWorld } from "../simulation/model-world";

const MIB = 2 ** 20;

/** Writes down each decision once, and kills the run after the step whose words begin with `killAfter`. */
class Transcript extends Progress {
    readonly lines: string[] = [];

    constructor(
        private readonly world: ModelWorld,
        private readonly killAfter?: string,
    ) {
        super(() => {});
    }

    override deciding(decision: Step | Wait, view: View) {
        const text = wordsOf(decision, view);
        const line = !isShown(decision) || decision.kind === "wait" ? `  (${text})` : text;
        if (this.lines.at(-1) !== line) this.lines.push(line);
    }

    override completed() {
        if (this.killAfter && this.lines.at(-1)?.startsWith(this.killAfter)) this.world.stopRun();
    }
}

function commandsOn(world: ModelWorld): Record<string, (...words: string[]) => unknown> {
    const { model } = world;
    const members = () => {
        const names = model.members.map((m) => `${m.node ?? m.peerUrl}${m.isLearner ? " (learner)" : ""}`);
        return `members: ${names.join(", ")}`;
    };
    const run = async (...words: string[]) => {
        const transcript = new Transcript(world, words.slice(2).join(" "));
        const end = await world.run(transcript).then(
            ({ code }) => (code === "superseded" ? "left alone" : "done"),
            (error) => `stopped: ${error.message}`,
        );
        return [...transcript.lines, end, members()];
    };
    const each =
        (act: (name: string) => void) =>
        (...names: string[]) => {
            for (const name of names) model.addNode(name);
            names.forEach(act);
            model.elect();
        };
    return {
        /** A settled cluster of these nodes, led by the first. */
        async given(...nodes) {
            world.want(nodes);
            await world.run();
            model.clock += 60_000;
        },
        want: (...nodes) => world.want(nodes),
        version: (version) => void (world.desired = { ...world.desired, version }),
        settings: (settings) => void (world.desired = { ...world.desired, settings }),
        owner: (owner) => void (world.desired = { ...world.desired, owner }),
        /** `up`, or `up killed after <step>`. */
        up: run,
        destroy: (...words) => (world.want([]), run(...words)),
        async preview() {
            const outlook = forecast(viewOf(await world.observe(), world.desired));
            const { decision, view } = outlook.end;
            return [
                planText(outlook) ?? "no steps",
                ...(decision.kind === "blocked" ? [explainBlock(decision, view)] : []),
            ];
        },
        guard: async (node) => reasonToKeep(await world.observe(), node) ?? "it may be deleted",
        kill: each((name) => (model.node(name).process = undefined)),
        wipe: each((name) => (model.node(name).process = model.node(name).data = undefined)),
        /** Its data is deleted under the running process. */
        unlink: each((name) => (model.node(name).data = undefined)),
        freeze: each((name) => model.frozen.add(name)),
        hang: each((name) => model.hung.add(model.node(name).process!)),
        edit: each((name) => (model.node(name).ticket = { ...model.node(name).ticket!, edited: true })),
        /** Its configuration file is no longer JSON. */
        garble: each((name) => (model.node(name).ticket = undefined)),
        distrust: each((name) => (model.node(name).damagedTrust = "client-ca.crt is missing")),
        mask: each((name) => (model.node(name).drift = ["its unit is masked"])),
        /** Nodes of `hosts()`. */
        hosts: each((name) => (model.node(name).isOnListedMachine = true)),
        break: each((name) => model.broken.add(name)),
        mend: each((name) => model.broken.delete(name)),
        cut: each((name) => (model.node(name).unreachable = "no route")),
        snapshot: each((name) => model.bySnapshot.add(name)),
        /** No client writes, so no member notices that it is full. */
        idle: () => void (model.isIdle = true),
        /** Time, in which a learner catches up. */
        pass() {
            for (let ticks = 0; ticks < 3; ticks++) world.tick();
        },
        outgrow: each((name) => model.outgrowing.add(name)),
        outdate: each((name) => (model.node(name).process!.outdated = true)),
        /** Pulumi has changed their pod templates, and no run has restarted them since. */
        retemplate: each((name) => (model.node(name).hasUntriedTemplate = true)),
        runs: (version, name) => void (model.node(name).process!.version = version),
        unlisted: each((name) => model.unlisted.add(name)),
        listed: each((name) => model.unlisted.delete(name)),
        /** Nodes that the driver must put behind the endpoint and take out. */
        balanced: each((name) => (model.node(name).listed = false)),
        /** A proxy that serves only from members that are to leave. With no name, none does. */
        lagging: (name) => void (model.laggingProxy = name),
        misplace: each((name) => (model.node(name).misplaced = true)),
        rename: each((name) => (model.node(name).renamed = true)),
        alarm: (type, name) => void (model.alarms = [{ type, memberId: model.memberOn(name)?.id ?? name }]),
        downgradeTo: (downgradeTo) => void (world.desired = { ...world.desired, downgradeTo }),
        authorities: (...authorities) => void (world.desired = { ...world.desired, authorities }),
        auth: (state) => void (world.desired = { ...world.desired, auth: state === "on" }),
        defragmentAbove: (size) => void (world.desired = { ...world.desired, defragmentAboveMiB: +size }),
        /** The size of every database, and how much of it is in use. The quota is 1024. */
        database: (size, inUse) => {
            for (const node of model.nodes)
                node.database &&= { ...node.database, size: +size * MIB, inUse: +inUse * MIB };
        },
        /** The size of one database's file. */
        file: (size, name) => void (model.node(name).database!.size = +size * MIB),
        quota: (size) => void (world.desired = { ...world.desired, quota: +size * MIB }),
        /** Settings or a version on which etcd exits. */
        fatal: (what) => void model.badSettings.add(what),
        backup: () => void (world.desired = { ...world.desired, backup: true }),
        restore: (from) => void (world.desired = { ...world.desired, restore: from ? { key: from, from } : undefined }),
        recover: (name) => void (world.desired = { ...world.desired, recover: recoveryKey(name) }),
        index: (index, name) => void (model.node(name).appliedIndex = +index),
        /** A cluster of these members, that something else built. */
        built(...names) {
            for (const name of names) {
                const [id, process] = [`old-${name}`, { version: "3.6.17", health: "ready" as const }];
                model.nodes.push({
                    id: name,
                    name,
                    recorded: false,
                    adopted: true,
                    data: id,
                    database: { size: MIB, inUse: MIB, quota: Infinity },
                    process: { ...process, memberId: id },
                });
                model.members.push({ id, peerUrl: name, node: name, isLearner: false, started: true });
            }
            world.stored = names;
            world.desired = { ...world.desired, founded: true, hasAdopted: true };
            world.tick();
            model.clock += 60_000;
        },
        retire: () => void (world.desired = { ...world.desired, retireAdopted: true }),
        corrupt: each((name) => (model.node(name).hash = `that of ${name}`)),
        age: each((name) => (model.node(name).certificates = { state: "due", until: "noon" })),
        /** etcd refuses the package's login on these. */
        refuse: each(
            (name) => (model.node(name).fault = { kind: "login", evidence: "etcdserver: user name is empty" }),
        ),
        /** The cluster holds keys, and a destroy is to `save` them or to `refuse`. */
        keys(ifKeysAtEnd) {
            world.holdsKeys = true;
            world.desired = { ...world.desired, ifKeysAtEnd: ifKeysAtEnd as "save" };
        },
        /** The node is deleted, and the stack's state forgets the cluster. */
        forget(name) {
            Object.assign(model.node(name), { process: undefined, data: undefined, ticket: undefined });
            world.desired = { ...world.desired, founded: false };
        },
        revoke(id) {
            const revoked = [...(world.desired.revoked ?? []), { kind: "certificate" as const, name: "app", id }];
            world.desired = { ...world.desired, revoked };
        },
        intent: (intent) => void (world.desired = { ...world.desired, intent: intent as "revoke" }),
        /** An operator's command: its intent, and its members. */
        async operate(intent, ...nodes) {
            const { desired, stored } = world;
            world.desired = { ...desired, intent: intent as "restart", operation: { nodes, until: "noon" } };
            return run().finally(() => Object.assign(world, { desired, stored }));
        },
        /** From here on the runs are a new stack's, which has found these nodes and moves away from them. */
        reclaim: (...formerNodes) =>
            void (world.desired = { ...world.desired, claimant: "new#1", owner: "new", formerNodes }),
        "old-stack": () => void (world.desired = { ...world.desired, claimant: undefined, owner: "first" }),
        /** Our calls to these time out, and they still vote. */
        mute: each((name) => (model.node(name).fault = { kind: "timeout", evidence: "deadline exceeded" })),
        stranger: (peerUrl) => void model.members.push({ id: "f00", peerUrl, isLearner: true, started: false }),
        reset: () => "",
    };
}

/** The script, with what each command prints now. `reset` begins a new story. */
export async function play(script: string) {
    let commands = commandsOn(new ModelWorld());
    const played: string[] = [];
    for (const line of script.trimEnd().split("\n")) {
        if (line === "" || /^[#>]/.test(line)) played.push(line);
        if (!line.startsWith(">")) continue;
        const [command, ...words] = line.slice(1).trim().split(/\s+/);
        if (command === "reset") commands = commandsOn(new ModelWorld());
        const printed = [(await commands[command](...words)) || []].flat().join("\n");
        if (printed) played.push(...printed.split("\n").map((text) => `    ${text}`));
    }
    return `${played.join("\n")}\n`;
}
