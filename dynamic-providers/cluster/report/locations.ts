import { locationsOf, type Locations } from "../../../reconciler/report/spread";
import type { Survey } from "../../../reconciler/survey";
import type { NodeSpec } from "../../../spec/node-spec";
import { known, UNKNOWN, type Previewed } from "../../../spec/unknown";
import type { MembershipInputs } from "../membership-state";

/** Of the voters that a run will leave. A new pod's is not known until it runs, and an adopted member's never is. */
export function locationsAtEnd(
    slots: Previewed<MembershipInputs>["slots"],
    adoptedVoters: string[],
    found?: Survey,
    earlier?: Locations,
): Locations {
    const entries = (slots === UNKNOWN ? [] : slots).flatMap(({ label, node, location }) => {
        const spec = known<NodeSpec>(node);
        if (spec && found) return Object.entries(locationsOf([spec], found, earlier));
        return [[spec?.name ?? `${label} (new)`, known(location) ?? {}] as const];
    });
    return Object.fromEntries([...adoptedVoters.map((name) => [name, {}] as const), ...entries]);
}
