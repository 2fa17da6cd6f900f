// The plan that `pulumi preview` prints.
import type { NodeSpec } from "../drivers/driver";
import { DEFAULT_VERSION } from "../etcd/versions";
import { forecast } from "../planner/forecast";
import type { ObservedNode } from "../planner/types";
import { Audit } from "../reconciler/audit";
import { desiredOf, type Identity } from "../reconciler/cluster";
import { diagnose } from "../reconciler/diagnose";
import { noticesOf } from "../reconciler/notices";
import { planText } from "../reconciler/plan-text";
import { survey, type Survey } from "../reconciler/reconcile";
import { parseTimeouts } from "../reconciler/timeouts";
import { visitorOf } from "./adopted-ca";
import { describeSource } from "./backup-checks";
import type { DataOptions } from "./data-options";
import { goalOf } from "./goal";
import type { Host } from "./hooks";
import { accessTo, type MembershipInputs, type MembershipState } from "./membership-state";
import { checkOptions } from "./options";
import { known, UNKNOWN, type Previewed } from "./unknown";

/** Prints what a run would do to the live cluster, and returns whether that is anything. */
export async function previewRun(
    owner: string,
    olds: MembershipState | undefined,
    news: Previewed<MembershipInputs>,
    host: Host,
): Promise<{ hasWork: boolean; found?: Survey }> {
    const urn = known(news.ownUrn);
    const slots =
        news.slots === UNKNOWN ? [] : news.slots.map(({ label, node }) => ({ label, node: known<NodeSpec>(node) }));
    const warn = (line: string): void => {
        host.log("warning", line, urn);
    };
    const options = known(news.options) ?? olds?.options ?? checkOptions({});
    // While Pki is about to change, the members still accept what it had.
    const given = news.data === UNKNOWN ? {} : news.data;
    const data: DataOptions = {
        slug: "",
        ...Object.fromEntries(Object.entries(given).filter(([, value]) => known(value))),
    };
    for (const request of ["restore", "recover"].filter((name) => name in given && !(name in data)))
        warn(`\`${request}\` is not known yet. If it is a new request, this run DISCARDS WRITES.`);
    const identity = known<Identity>(news.identity) ?? olds?.identity ?? (data.adopt && (await visitorOf(data.adopt)));
    const access =
        identity &&
        accessTo(
            { identity, data },
            olds,
            slots.flatMap(({ node }) => node ?? []),
        );
    const { change: deadlineMs } = parseTimeouts(known(news.timeouts));
    const found = access && (await survey(access, new Audit({ auth: options.auth !== undefined, deadlineMs }, warn)));
    if (found) noticesOf(found.observed, identity.pki).forEach(warn);

    const adopted = found?.observed.nodes.filter((node) => node.adopted).map(({ name }) => name) ?? [];
    if (access?.adoption && adopted.length > 0)
        host.log(
            "info",
            `Adopting the cluster ${access.adoption.clusterId}, with its members ${adopted.join(", ")}.`,
            urn,
        );

    const unborn = slots.filter(({ node }) => !node).map(({ label }) => parked(label));
    const observed = { ...found?.observed, nodes: [...(found?.observed.nodes ?? []), ...unborn] };
    const [version, settings] = [known(news.version), known(news.settings)];
    const release = {
        version: version ?? olds?.version ?? DEFAULT_VERSION,
        settings: settings ?? olds?.settings ?? {},
    };
    const nodes = slots.map(({ label, node }) => node ?? parked(label));
    const goal = goalOf(owner, olds, { ...release, options, data }, nodes);
    const desired = desiredOf(goal, identity?.pki ? options.authorities : [], access ?? {});
    const outlook = forecast(observed, desired);

    const { decision, observed: atEnd } = outlook.end;
    if (decision.kind === "blocked" && "reason" in decision) throw new Error(decision.reason);
    if (outlook.plan.some((step) => step.decision.kind === "refound" && !step.decision.source)) {
        const facts = await describeSource(data, release.version);
        if (facts) host.log("info", facts, urn);
    }
    const text = planText(outlook, desired);
    if (text) host.log("info", text, urn);
    if (decision.kind === "blocked") warn(`The run will stop. ${diagnose(decision, atEnd, desired)}`);
    if (olds && !(version && settings && known(news.options) && known(news.data))) {
        host.log(
            "info",
            "An argument is not known yet, so there may be more steps, such as a restart of each member.",
            urn,
        );
    }
    return { hasWork: outlook.plan.length > 0 || decision.kind !== "done", found };
}

function parked(label: string): ObservedNode {
    return {
        id: `new ${label}`,
        name: `${label} (new)`,
        running: false,
        hasData: false,
        recorded: false,
        health: "silent",
    };
}
