// The plan that `pulumi preview` prints.
import type { NodeSpec } from "../drivers/driver";
import { DEFAULT_VERSION } from "../etcd/versions";
import { forecast } from "../planner/forecast";
import type { ObservedNode } from "../planner/types";
import { desiredOf, type Identity } from "../reconciler/cluster";
import { diagnose } from "../reconciler/diagnose";
import { planText } from "../reconciler/plan-text";
import { survey, type Survey } from "../reconciler/reconcile";
import type { Host } from "./hooks";
import { accessTo, type MembershipInputs, type MembershipState } from "./membership-state";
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
    const identity = known<Identity>(news.identity);
    const access =
        identity &&
        accessTo(
            identity,
            olds,
            slots.flatMap(({ node }) => node ?? []),
        );
    const found = access && (await survey(access));

    const unborn = slots.filter(({ node }) => !node).map(({ label }) => parked(label));
    const observed = { ...found?.observed, nodes: [...(found?.observed.nodes ?? []), ...unborn] };
    const [version, settings] = [known(news.version), known(news.settings)];
    const goal = {
        nodes: slots.map(({ label, node }) => node ?? parked(label)),
        version: version ?? olds?.version ?? DEFAULT_VERSION,
        settings: settings ?? olds?.settings ?? {},
        owner,
    };
    const desired = desiredOf(goal, olds?.clusterId);
    const outlook = forecast(observed, desired);

    const { decision, observed: atEnd } = outlook.end;
    if (decision.kind === "blocked" && decision.by === "version") throw new Error(decision.reason);
    const text = planText(outlook, desired);
    if (text) host.log("info", text, urn);
    if (decision.kind === "blocked") host.log("warning", `The run will stop. ${diagnose(decision, atEnd)}`, urn);
    if (olds && !(version && settings)) {
        host.log("info", "`version` or `settings` is not known yet. If it changes, members restart one by one.", urn);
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
