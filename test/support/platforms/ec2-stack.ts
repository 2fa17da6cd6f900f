import { execFile } from "node:child_process";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { serveApi } from "../aws/api";
import { Cloud } from "../aws/cloud";
import { Endpoints } from "../aws/endpoints";
import { servePlugin } from "../aws/plugin";
import type { Cleanup } from "../system/scratch";
import { listen } from "../clients/listen";
import { HostStack } from "./host-stack";

/** Set when the user has asked for a real account. */
const REAL_SUBNETS = process.env.PULUMI_ETCD_TEST_SUBNETS?.split(",");

/** A stack on `ec2()`: on the stand-ins for AWS, or on the user's account. */
export class Ec2Stack extends HostStack {
    readonly cloud = new Cloud(this.context);
    readonly endpoints = new Endpoints();
    /** The CLI's calls, as "region service command". */
    readonly calls = new Set<string>();
    /** More arguments for `ec2()`. */
    options: object = {};

    static override async create(context: Cleanup) {
        const stack = await new Ec2Stack(context).init();
        stack.link("@pulumi/aws");
        if (REAL_SUBNETS) stack.useAccount();
        else await stack.useStandIns();
        return stack;
    }

    onEc2(args = "") {
        const clients = { cidrBlocks: [process.env.PULUMI_ETCD_TEST_CIDR ?? "10.20.0.1/32"] };
        const given = {
            subnetIds: REAL_SUBNETS ?? ["subnet-a", "subnet-b", "subnet-c"],
            clients,
            volume: { size: 1 },
            ...this.options,
        };
        this.platform = `require("pulumi-etcd-cluster/aws").ec2(${JSON.stringify(given)})`;
        return this.declare(args);
    }

    instanceOf({ name }: { name: string }) {
        return this.resources(":Instance").find(({ outputs }) => outputs.tags["EtcdMember"] === name)!.id;
    }

    async aws(...args: string[]) {
        await promisify(execFile)("aws", args, { env: this.env });
    }

    override async expectNothingLeft() {
        await super.expectNothingLeft();
        expect([...this.cloud.resources.keys(), ...this.endpoints.records.keys()]).toEqual([]);
    }

    /** What a failed test has made there costs money. */
    private useAccount() {
        this.env.PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION = undefined;
        // It has no release for an instance of another architecture.
        this.env.PULUMI_ETCD_MIRROR = undefined;
        const destroy = () => promisify(execFile)("pulumi", ["destroy", "--yes"], { cwd: this.folder, env: this.env });
        this.context.onTestFinished(async () => void (await destroy()), 30 * 60_000);
    }

    private async useStandIns() {
        const server = createServer({ allowHalfOpen: true }, (socket) => {
            let request = "";
            socket.on("error", () => {}).on("data", (chunk) => (request += chunk));
            socket.on("end", async () =>
                socket.end(await this.answer(request.split("\0")).catch((error) => error.message)),
            );
        });
        this.env.AWS_STAND_IN_PORT = String(await listen(this.context, server));
        this.env.PATH = `${join(import.meta.dirname, "../aws")}:${this.env.PATH}`;
        for (const name of Object.keys(this.env)) if (/^AWS_(?!STAND_IN)/.test(name)) delete this.env[name];
        Object.assign(this.env, (await serveApi(this.context, this.endpoints)).env);
        this.env.PULUMI_DEBUG_PROVIDERS = await servePlugin(this.context, this.cloud);
    }

    private async answer([region, service, command, ...flags]: string[]) {
        this.calls.add(`${region} ${service} ${command}`);
        const id = flags.find((word) => /^i-/.test(word)) ?? "";
        const machine = this.cloud.machines.get(id);
        if (command === "start-session" || command === "open-tunnel")
            return machine ? `tunnel ${machine.address}` : `TargetNotConnected: ${id}`;
        if (command === "reboot-instances") await machine!.reboot();
        else if (command === "terminate-instances") await this.cloud.delete(id);
        else if (command !== "wait") throw new Error(`Invalid choice: ${command}`);
        return "{}";
    }
}
