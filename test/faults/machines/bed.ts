// A trial's machines. A boot costs seconds, so those that a trial has left clean go to the next one.
import { mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { makeKey } from "../../../tools/vms/machines";
import { HostStack } from "../../support/platforms/host-stack";
import type { Cleanup } from "../../support/system/scratch";
import type { Outputs } from "../../support/stack";
import type { StackBed } from "../bed/bed";
import { DATA_DIR, Host } from "./host";
import { makeCache, makeLayer } from "./image";
import { MachineNode } from "./node";

if (!process.env.VM_BED) throw new Error("The campaign needs our own test bed. Use `npm run test:faults:vms`.");

const folder = mkdtempSync(join(process.env.TEST_FOLDER!, "machines-"));
const key = makeKey(folder);
const layer = makeLayer(folder, key.publicKey);
const cache = makeCache(folder);
const spare: Host[] = [];

const powerOff = (hosts: Host[]) => Promise.all(hosts.map(({ machine }) => machine.powerOff()));
afterAll(() => powerOff(spare));

export class MachineBed implements StackBed {
    readonly hasty = { join: "20s", start: "20s", change: "20s", lock: "20s", destroy: "20s" };
    readonly folder: string;
    /** By their names in the program. */
    private readonly hosts = new Map<string, Host>();
    private isClean = false;

    private constructor(readonly stack: HostStack) {
        this.folder = stack.folder;
    }

    static async create(context: Cleanup) {
        const stack = await HostStack.create(context);
        stack.key = key;
        stack.shared = { dataDir: DATA_DIR, user: "root" };
        stack.env.PULUMI_ETCD_CACHE = cache;
        const bed = new MachineBed(stack);
        context.onTestFinished(async () => {
            if (bed.isClean) spare.push(...bed.hosts.values());
            else await powerOff([...bed.hosts.values()]);
        });
        return bed;
    }

    async provide(place: string, size: number) {
        this.isClean = false;
        const names = Array.from({ length: size }, (_, slot) => `${place}${slot}`);
        const taking = names
            .filter((name) => !this.hosts.has(name))
            .map(async (name) => {
                const host = spare.pop() ?? (await Host.boot(layer));
                this.hosts.set(name, host);
                this.stack.machines[name] = host.machine;
            });
        await Promise.all(taking);
        this.stack.platform = this.stack.hosts(names);
    }

    nodes() {
        return [...this.hosts.keys()]
            .sort()
            .map((name) => new MachineNode(this.hosts.get(name)!))
            .filter(({ isInstalled }) => isInstalled);
    }

    async expectOnly(members: Outputs["members"]) {
        for (const [name, host] of this.hosts) {
            expect(host.strayFiles, `what ${name} has in its disk's place`).toEqual([]);
            if (members.some(({ peerUrl }) => peerUrl === new MachineNode(host).peerUrl)) continue;
            expect(readdirSync(host.disk), `the disk of ${name}`).toEqual([]);
            // After a destroy, the stack has just looked.
            if (members.length > 0) expect(await this.stack.traces(name), name).toBe("");
        }
        this.isClean = members.length === 0;
    }
}
