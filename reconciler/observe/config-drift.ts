import { digestOf } from "../../base/json";
import { sealedConfig, type ConfigFile, type NodeLayout } from "../../etcd/config/config";
import { withDefaults } from "../../etcd/config/defaults";
import type { Settings } from "../../etcd/config/settings";
import type { NodeSpec } from "../../spec/node-spec";
import type { TicketFile } from "../stored/ticket-file";

/** These follow from the ticket's kind and its revocations, and not from the spec. */
const NOT_FROM_SPEC = /^(initial-cluster(-state|-token)?|ClientTLSInfo)$/;

/**
 * Whether a configuration that was stored without its digest differs from what these settings give. A release that
 * changes a default must keep the old one here, or its upgrade would restart such members.
 */
export function differsFromSpec(
    { config, ticket }: TicketFile,
    node: NodeSpec,
    layout: NodeLayout,
    settings: Settings,
): boolean {
    // Other settings, or a new name, lead to a new configuration anyway.
    if (digestOf(settings) !== ticket.settings || config.name !== node.name) return false;
    const { version } = ticket;
    const tls = ticket.signer !== undefined;
    const issued = sealedConfig({ ...node, layout, tls, version, settings: withDefaults(settings, version) });
    return digestOf(fromSpec(config)) !== digestOf(fromSpec(issued));
}

function fromSpec(config: ConfigFile): ConfigFile {
    return Object.fromEntries(Object.entries(config).filter(([key]) => !NOT_FROM_SPEC.test(key)));
}
