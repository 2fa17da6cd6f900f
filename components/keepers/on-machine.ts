import * as pulumi from "@pulumi/pulumi";
import { hostOf } from "../../base/addresses";
import type { SshOptions } from "../../drivers/ssh/driver";
import type { MachineHomeState } from "../../dynamic-providers/keeper/home";
import type { NodeSpec } from "../../spec/node-spec";
import { declareDynamic } from "../dynamic-resource";
import { whenMade, whenMadeWith } from "../outputs";
import { declareInstall, METRICS_PORT_OFFSET, metricsUrlOf, type KeeperHosting } from "./hosting";

const EVERY_ADDRESS = ["0.0.0.0", "::"];

/** `openSsh` declares what lets the members' machines log in to each other. */
export function onMachine(usualHost: string, openSsh: () => pulumi.Resource[] = () => []): KeeperHosting {
    return {
        bundle: "ssh",
        timeout: "start",
        takes: ["slot", "nodeMirror", "metricsHost"],
        declare(job) {
            const { name, nodes, slot, given } = job;
            const own = pulumi.output(nodes[slot]?.spec) as pulumi.Output<NodeSpec>;
            const nodeId = whenMade(own, ({ id }) => id);
            const machines = pulumi.secret(nodes.map(({ spec, credentials }) => ({ node: spec, login: credentials })));
            const home = declareDynamic<MachineHomeState>(
                "MachineKeeperHome",
                name,
                { nodeId, machines, key: undefined },
                {
                    ...pulumi.mergeOptions(job.opts, { dependsOn: openSsh() }),
                    additionalSecretOutputs: ["machines", "key"],
                },
            );
            const metrics = whenMadeWith(own, given, ({ options }, { metricsHost = usualHost, metricsPort }) => ({
                host: metricsHost,
                port: metricsPort ?? (options as SshOptions).ports.metrics + METRICS_PORT_OFFSET,
            }));
            const nodeMirror = given.apply((known) => known.nodeMirror);
            return {
                install: declareInstall(job, { nodeId, machines, key: home.key, nodeMirror }, { metrics }),
                metricsUrl: whenMadeWith(own, metrics, ({ peerUrl }, { host, port }) =>
                    metricsUrlOf(EVERY_ADDRESS.includes(host) ? hostOf(peerUrl) : host, port),
                ),
                logLocation: whenMadeWith(
                    own,
                    home.id,
                    ({ peerUrl }, unit) => `\`journalctl -u ${unit}\` on ${hostOf(peerUrl)}`,
                ),
            };
        },
    };
}
