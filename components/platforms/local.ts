import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import * as v from "valibot";
import { messageOf } from "../../base/errors";
import type { LocalOptions } from "../../drivers/local/driver";
import type { LocalNodeState } from "../../dynamic-providers/platforms/local-node";
import { refuseUnknownArguments, spelt } from "../../spec/checks";
import type { NodeSpec } from "../../spec/node-spec";
import { MIRROR, toPath } from "../../spec/parts/paths";
import { declareDynamic } from "../dynamic-resource";
import { onThisMachine } from "../keepers/on-local";
import { whenMadeWith } from "../outputs";
import { checkedInput } from "../refusal";
import type { Platform } from "./platform";

export interface LocalArgs {
    /**
     * Where each node gets a folder for its data, keys and log. A new value means new nodes.
     * Default: `pulumi-etcd-cluster` in `$XDG_STATE_HOME`, or in `~/.local/state`.
     */
    dataDir?: pulumi.Input<string | undefined>;
    /**
     * A URL or a folder laid out as etcd's releases are: `v3.6.17/SHA256SUMS`, with the archives beside it.
     * Default: `PULUMI_ETCD_MIRROR`, or etcd's releases on GitHub.
     */
    mirror?: pulumi.Input<string | undefined>;
}

const LOOPBACK = "127.0.0.1";

/** Nodes are detached processes on this machine, on loopback. For Linux and macOS. */
export function local(args: LocalArgs = {}): Platform {
    refuseUnknownArguments("local()", args, ["dataDir", "mirror"]);
    return {
        runsProxies: true,
        reclaimsInPlace: true,
        setUp({ tls, upstream, opts }) {
            const dataDir = checkedInput(opts.parent, spelt(v.unknown(), checkDataDir), args.dataDir, "dataDir");
            const mirror = checkedInput(opts.parent, MIRROR, args.mirror, "mirror");
            const url = (port: number): string => `${tls ? "https" : "http"}://${LOOPBACK}:${port}`;

            return {
                keepers: onThisMachine(dataDir),
                // A proxy has no data, so a new `dataDir` does not replace it. It keeps its port and its clients.
                placement: () =>
                    dataDir.apply((folder) => ({ platform: "local", dataDir: upstream ? undefined : folder })),
                declareNode({ resourceName, name, former }) {
                    const props = {
                        name,
                        host: LOOPBACK,
                        dataDir,
                        former,
                        folder: undefined,
                        ports: undefined,
                        reservation: undefined,
                    };
                    const ignoreChanges = upstream && ["dataDir"];
                    const node = declareDynamic<Omit<LocalNodeState, "mount" | "isReclaimed">>(
                        "LocalNode",
                        resourceName,
                        props,
                        {
                            ...opts,
                            ignoreChanges,
                        },
                    );
                    const parts = pulumi.all([node.id, name, node.folder, mirror]);
                    const spec = whenMadeWith(node.ports, parts, (ports, [id, name, folder, mirror]): NodeSpec => ({
                        id,
                        name,
                        peerUrl: url(ports.peer),
                        clientUrl: url(ports.client),
                        clientNames: ["localhost"],
                        driver: "local",
                        options: { folder, host: LOOPBACK, ports, mirror } satisfies LocalOptions,
                    }));
                    return { spec, resources: [node] };
                },
            };
        },
    };
}

function checkDataDir(given: unknown): string {
    const folder = toPath("dataDir", given);
    let existing = folder;
    while (!existsSync(existing)) existing = dirname(existing);
    try {
        if (!statSync(existing).isDirectory()) throw new Error(`${existing} is not a folder`);
        accessSync(existing, constants.W_OK | constants.X_OK);
    } catch (error) {
        throw new Error(
            `\`dataDir\` is ${folder}, which cannot be used: ${messageOf(error)}. Pass a folder that you can write to.`,
        );
    }
    return folder;
}
