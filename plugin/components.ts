// Declares the components that a program in another language asks for.
import * as pulumi from "@pulumi/pulumi";
import { Role, User } from "../components/access/access";
import { ClientCertificate } from "../components/access/client-certificate";
import { Snapshot } from "../components/backups/snapshot";
import type { ClientConfig } from "../components/cluster/client-config";
import { Cluster } from "../components/cluster/cluster";
import { handleOf } from "../components/cluster/cluster-handle";
import { Keeper } from "../components/keepers/keeper";
import { Proxy } from "../components/proxy/proxy";
import { plainPart } from "../components/plain-data";
import { flag, optional, parse, plain, refuseUnknownArguments } from "../spec/checks";
import { registeredUrn } from "../components/outputs";
import { platformOf } from "./platform";
import { declareHooksProvider, withLogins } from "./providers";
import { tokenOf, type Schema } from "./schema";

type Args = Record<string, unknown>;
type Options = pulumi.ComponentResourceOptions;
/** Each component checks its own arguments. */
type Declare = (name: string, args: never, opts: Options) => pulumi.Resource;

const DECLARERS: Record<string, Declare> = {
    Cluster(name, { hasKeeper, ...args }: Args, opts) {
        const isKept = parse(optional(plain(flag)), plainPart(hasKeeper), "hasKeeper");
        const cluster = new Cluster(name, args, opts);
        if (isKept) handleOf(cluster).declarations.addBackupKeeper();
        return cluster;
    },
    Proxy: (...given) => new Proxy(...given),
    Keeper: (...given) => new Keeper(...given),
    User: (...given) => new User(...given),
    Role: (...given) => new Role(...given),
    ClientCertificate: (...given) => new ClientCertificate(...given),
    Snapshot: (...given) => new Snapshot(...given),
    // YAML cannot call a method.
    ClientConfig(name, { cluster, proxy, ...args }: Args, opts) {
        refuseUnknownArguments("ClientConfig", args, ["cluster", "proxy", "directory", "certificate"]);
        if ((cluster === undefined) === (proxy === undefined)) throw new Error("Pass either `cluster` or `proxy`.");
        return Object.assign(
            new pulumi.ComponentResource(tokenOf("ClientConfig"), name, {}, opts),
            configOf(cluster ?? proxy, args),
        );
    },
};

function configOf(server: unknown, args: Args): ClientConfig {
    if (server instanceof Cluster || server instanceof Proxy) return server.clientConfig(args);
    throw new Error("`cluster` or `proxy` is neither a Cluster nor a Proxy. Pass one that this program has declared.");
}

/** A run has one. The engine makes a call for each component, and names those that it refers to by their URNs. */
export class Components {
    private readonly byUrn = new Map<string, pulumi.Resource>();
    private hooksProvider: pulumi.ProviderResource | undefined;

    constructor(private readonly schema: Schema) {}

    async construct(
        name: string,
        type: string,
        inputs: Args,
        given: Options,
    ): Promise<pulumi.provider.ConstructResult> {
        const [, declare] = Object.entries(DECLARERS).find(([each]) => tokenOf(each) === type) ?? [];
        const { inputProperties = {}, properties = {} } = this.schema.resources[type] ?? {};
        if (!declare) throw new Error(`This release of the plugin has no ${type}.`);

        const args = { ...inputs };
        for (const key of ["cluster", "proxy"]) if (key in args) args[key] = await this.componentIn(args[key]);
        if ("platform" in inputProperties) args.platform = await platformOf(args.platform);
        const providers = {
            ...(await withLogins(given.providers)),
            "etcd-cluster": (this.hooksProvider ??= declareHooksProvider()),
        };
        const component = declare(name, args as never, { ...given, providers });
        const urn = await registeredUrn(component);
        this.byUrn.set(urn, component);
        const state = Object.fromEntries(Object.keys(properties).map((key) => [key, Reflect.get(component, key)]));
        return { urn, state };
    }

    /** The method of Cluster and of Proxy. */
    async clientConfig({ __self__: self, ...args }: Args): Promise<pulumi.provider.InvokeResult> {
        return { outputs: configOf(await this.componentIn(self), args) };
    }

    /** Any other value, such as an access kit, is returned as it is. */
    private async componentIn(input: unknown): Promise<unknown> {
        const value: unknown = await pulumi.runtime.serializeProperty("cluster", input, new Set());
        if (typeof value !== "string" || !value.startsWith("urn:pulumi:")) return input;
        const component = this.byUrn.get(value);
        if (component) return component;
        throw new Error(
            `${value} is not a component of this provider. Pass one that this program has declared, with the same \`etcd-cluster\` provider.`,
        );
    }
}
