// What a user does to the program between two runs.
import type { FaultyWorld } from "./faulty-world";
import type { Random } from "./random";

export const BAD_SETTINGS = "bad";
const SIZES = [1, 1, 2, 3, 3, 3, 4, 5];

export class Editor {
    readonly versions: { old: string; new: string };
    private born = 0;

    constructor(
        private readonly world: FaultyWorld,
        private readonly random: Random,
    ) {
        const [old, newer] = random.pick([
            ["3.5.35", "3.5.36"],
            ["3.5.36", "3.6.17"],
            ["3.6.16", "3.6.17"],
            ["3.6.17", "3.7.4"],
        ]);
        this.versions = { old, new: newer };
        world.desired.version = random.chance(0.7) ? old : newer;
        world.model.badSettings.add(BAD_SETTINGS);
        world.hasOutsideSigner = random.chance(0.4);
        if (random.chance(0.4)) Object.assign(world.desired, { login: "password", auth: true });
        this.resize([]);
    }

    edit() {
        const { world, random, versions } = this;
        const { desired, model } = world;
        const { nodes } = desired;
        const downgrade = () =>
            Object.assign(desired, { version: versions.old, downgradeTo: versions.old.slice(0, 3) });
        const edits = [
            () => this.resize(nodes),
            () => this.resize(nodes),
            () => this.resize(nodes.toSpliced(random.below(nodes.length), 1)),
            () => this.resize([], nodes.length),
            () => world.stored.length > 0 && world.want(world.stored),
            () => (desired.settings += "+"),
            () => (desired.settings = BAD_SETTINGS),
            () => model.nodes.forEach(({ process }) => process && (process.outdated = true)),
            () => (desired.version = versions.new),
            downgrade,
            downgrade,
            () => this.rotate(),
            () => this.rotate(),
            () => (desired.auth = !desired.auth),
            () => this.age(),
            () => this.fill(),
            () => this.corrupt(),
            () => (desired.backup = true),
            () =>
                (desired.restore =
                    desired.restore && random.chance(0.5) ? undefined : { key: `r${++this.born}`, from: "a file" }),
            () => this.loseMajority(),
            () => this.recoverInError(),
            () => this.importOldState(),
            () => this.deleteCredential(),
            () => this.rotatePasswords(),
            () => this.rotatePasswords(),
            () => (model.signerFault = world.hasOutsideSigner ? "it is down" : undefined),
            () => {},
        ];
        random.pick(edits)();
    }

    /** The next phase, or the one before, whether or not the last has finished. */
    private rotate() {
        const { desired } = this.world;
        const [signer, other] = desired.authorities;
        if (other === undefined) desired.authorities = [signer, `${signer}+`];
        else desired.authorities = this.random.chance(0.6) ? [other, signer] : [signer];
    }

    private resize(kept: string[], size = this.random.pick(SIZES)) {
        this.world.want(Array.from({ length: size }, (_, slot) => kept[slot] ?? `n${++this.born}`));
    }

    private loseMajority() {
        const { model, desired } = this.world;
        for (const { node } of model.voters().slice(1)) this.world.wipe(node!);
        desired.recover = `q${++this.born}`;
    }

    /** etcd refuses the package's login. The user mistakes that for a lost quorum, and sets `recover`. */
    private recoverInError() {
        this.world.refuseLogins(this.world.model.nodes);
        this.world.count("refused login");
        this.world.desired.recover = `q${++this.born}`;
    }

    /** Imports an earlier state. Half of the time, the program also goes back to that state's nodes. */
    private importOldState() {
        const { world, random } = this;
        const old = random.pick(world.pastStates);
        if (!old) return;
        world.count("old state");
        world.desired.lineage = old.lineage;
        world.stored = old.stored;
        if (random.chance(0.5)) world.want(old.stored);
    }

    private deleteCredential() {
        const { desired } = this.world;
        desired.revoked = [...(desired.revoked ?? []), { kind: "certificate", name: "app", id: `${++this.born}` }];
    }

    private rotatePasswords() {
        const { desired, model } = this.world;
        if (desired.login !== "password") return;
        this.world.count("rotated password");
        model.hasStalePasswords = true;
        desired.revoked = [...(desired.revoked ?? []), { kind: "password", name: "client", id: `${++this.born}` }];
    }

    private age() {
        for (const node of this.world.model.nodes.filter(({ ticket }) => ticket))
            node.certificates = { state: this.random.pick(["due", "expired"] as const), until: "then" };
    }

    private fill() {
        const { model, desired } = this.world;
        const [member] = model.voters();
        if (!member) return;
        for (const node of model.nodes) node.database &&= { ...node.database, size: node.database.quota };
        model.alarms = [...model.alarms, { type: "NOSPACE", memberId: member.id }];
        desired.defragmentAboveMiB = 2 ** -20;
    }

    private corrupt() {
        const { model } = this.world;
        const member = this.random.pick(model.voters());
        if (!member?.node || model.nodes.some(({ hash }) => hash === "wrong")) return;
        model.node(member.node).hash = "wrong";
        if (this.random.chance(0.5)) model.alarms = [...model.alarms, { type: "CORRUPT", memberId: member.id }];
    }
}
