import type { Observed } from "../../planner/types";
import { majority } from "../../planner/view";

const CURES = {
    host: 'Set `spread: "required"`',
    zone: 'If there is a zone for each member, set `zones: "required"`',
};

/** Names a host, or else a zone, whose loss would cost the quorum. With fewer than three voters, any would. */
export function crowdingOf({ nodes, quorum }: Observed): string[] {
    const ids = quorum?.members.filter(({ isLearner }) => !isLearner).map(({ node }) => node) ?? [];
    if (ids.length < 3) return [];
    const voters = nodes.filter(({ id }) => ids.includes(id));
    for (const kind of ["host", "zone"] as const) {
        for (const place of new Set(voters.flatMap(({ location }) => location?.[kind] ?? []))) {
            const names = voters.filter(({ location }) => location?.[kind] === place).map(({ name }) => name);
            if (ids.length - names.length >= majority(ids.length)) continue;
            return [
                `The loss of the ${kind} ${place} would cost the quorum, since it has ${names.length} of the ${ids.length} voters: ` +
                    `${names.join(", ")}. ${CURES[kind]}, and add all of those but one to \`replace\`.`,
            ];
        }
    }
    return [];
}
