// Serves the dynamic providers' hooks as the plugin's own resources.
import type * as pulumi from "@pulumi/pulumi";
import { reported, type HookHost, type HostedHooks, type Properties } from "../dynamic-providers/host/hook-host";
import { kindOf } from "../dynamic-providers/resource-types";
import { isRecord } from "../spec/checks";
import { revealed } from "../components/plain-data";
import { hiddenAs } from "./secrets";

const NO_IMPORT =
    "`pulumi import` cannot take over this resource, since an id holds neither the cluster's CAs nor its logins. " +
    "For a cluster that this package built, pass its kit as the Cluster's `reclaim`. For any other etcd, pass `adopt`.";

type Hooks = Pick<pulumi.provider.Provider, "check" | "diff" | "create" | "update" | "read" | "delete">;

export function resourceHooks(host: HookHost): Hooks {
    const hooksOf = (urn: string): HostedHooks => host.hooksOf(kindOf(typeIn(urn)) ?? typeIn(urn));
    return {
        async check(urn, olds: Properties, news: Properties) {
            const { inputs } = await hooksOf(urn).check(revealed(olds), revealed(news));
            return { inputs: hiddenAs(news, inputs) };
        },
        diff: (id, urn, olds: Properties, news: Properties) => hooksOf(urn).diff(id, revealed(olds), revealed(news)),
        async create(urn, inputs: Properties) {
            try {
                const { id, outs } = await hooksOf(urn).create(revealed(inputs));
                return { id, outs: hiddenAs(inputs, outs) };
            } catch (error) {
                // The engine stores the state of an unfinished create.
                if (isRecord(error) && isRecord(error.properties))
                    error.properties = hiddenAs(inputs, error.properties);
                throw error;
            }
        },
        async update(id, urn, olds: Properties, news: Properties) {
            const { outs } = await hooksOf(urn).update(id, revealed(olds), revealed(news));
            return { outs: hiddenAs(news, outs) };
        },
        async read(id, urn, state: Properties = {}) {
            // All that our hooks store has a format.
            if (state.format === undefined) throw reported(NO_IMPORT);
            const { props } = await hooksOf(urn).read(id, revealed(state));
            return { id, props: hiddenAs(state, props) };
        },
        delete: (id, urn, state: Properties) => hooksOf(urn).delete(id, revealed(state)),
    };
}

const typeIn = (urn: string): string => urn.split("::")[2]?.split("$").at(-1) ?? "";
