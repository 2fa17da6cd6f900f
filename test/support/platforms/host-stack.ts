import { expect } from "vitest";
import { Machine, makeKey, userDataFor } from "../../../tools/vms/machines";
import type { Cleanup } from "../system/scratch";
import { Stack, type Outputs } from "../stack";

/** Lists all that a node puts on a machine. */
const TRACES = `{ find /etc /opt /var/lib /srv /run -xdev -name 'etcd-[0-9k]*' -prune; grep ^etcd /etc/passwd /etc/group; grep -lsx etcd /proc/*/comm; } || true`;

/** A stack on machines that it boots. */
export class HostStack extends Stack {
    override defaults = "backup: false";
    key = makeKey(this.folder);
    readonly machines: Record<string, Machine> = {};
    /** More arguments for `hosts()`, and for single hosts by name. */
    shared: object = {};
    own: Record<string, object> = {};

    static override create(context: Cleanup) {
        return new HostStack(context).init();
    }

    /** `names` is a list such as "a b c". A name may choose its machine's number, as in "a=21". */
    async boot(names: string) {
        const booting = names.split(" ").map((word) => {
            const [name, number] = word.split("=");
            const machine = Machine.boot(userDataFor(this.key.publicKey), number ? Number(number) : undefined);
            this.context.onTestFinished(() => machine.powerOff());
            return (this.machines[name] = machine).ready();
        });
        await Promise.all(booting);
    }

    hosts(names: string | string[], shared = this.shared) {
        const hosts = (Array.isArray(names) ? names : names.split(" ")).map((name) => ({
            name,
            address: this.machines[name].address,
            ...this.own[name],
        }));
        return `etcd.hosts(${JSON.stringify({ hosts, user: "ops", privateKey: this.key.privateKey, ...shared })})`;
    }

    on(names: string, args = "") {
        this.platform = this.hosts(names);
        return this.declare(args);
    }

    async traces(name: string) {
        return (await this.machines[name].run(TRACES)).trim();
    }

    override expectLive(outputs: Outputs) {
        return this.expectListed(outputs);
    }

    override async expectNothingLeft() {
        for (const name of Object.keys(this.machines)) expect(await this.traces(name), name).toBe("");
    }
}
