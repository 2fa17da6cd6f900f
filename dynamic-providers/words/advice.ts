// What to do when no quorum is seen. Advice that discards writes is given only on evidence that the quorum is lost.
import { isRecoveryKey, recoveryKey } from "../../spec/requests";
import { unaccountedMembers } from "../../planner/facts/quorum-evidence";
import { mayHaveAdopted, survivorsOf, unrankedSurvivor } from "../../planner/rules/cluster/refounding";
import type { View } from "../../planner/view";

/** The same content is never restored twice, so after one restore the advice includes a new `id`. */
export function restoreArgument({ lineage }: View): string {
    return lineage.every(isRecoveryKey)
        ? '`restore: { from: "<a snapshot>" }`'
        : `\`restore: { from: "<a snapshot>", id: "restore-${lineage.length + 1}" }\` (the earlier restore does not run again)`;
}

export function remainsAdvice({ nodes }: View): string[] {
    return nodes.flatMap(({ name, remains }) =>
        remains
            ? `${name} has lost its write-ahead log, but ${remains} is still there. It may be newer than any snapshot, and \`restore.from\` takes a copy of it.`
            : [],
    );
}

export function adviceWithoutQuorum(view: View): string[] {
    if (mayHaveAdopted(view)) return ["The adopted members count towards the quorum, and are not started from here."];
    const unaccounted = unaccountedMembers(view).map(({ name }) => name);
    if (unaccounted.length > 0) {
        return [
            `For all that this run can tell, ${unaccounted.join(", ")} may still serve clients. Make them answer, or make sure that they are off for good. ` +
                "In that case add this to the cluster's arguments, and the next run says how to go on:",
            `  replace: ${JSON.stringify(unaccounted)},`,
            "With `hosts()`, take the dead hosts off the list and add new ones.",
        ];
    }
    const [survivor] = survivorsOf(view);
    if (!survivor)
        return [
            ...remainsAdvice(view),
            `If their data is gone for good, add ${restoreArgument(view)} to the cluster's arguments.`,
        ];
    const unranked = unrankedSurvivor(view);
    const used = [...view.lineage, ...view.spent];
    let number = 1;
    while (used.includes(recoveryKey(`lost-quorum-${number}`))) number++;
    const givenUp = view.nodes.filter(({ unreachable }) => unreachable).map(({ name }) => name);
    return [
        ...remainsAdvice(view),
        ...(unranked
            ? [`A recovery waits for ${unranked.name} to tell its raft index, or to be named in \`replace\`.`]
            : []),
        ...(givenUp.length > 0 ? [`Make sure that these are off: ${givenUp.join(", ")}.`] : []),
        `If their data is gone for good, recover from ${survivor.name}, which is furthest ahead. Writes that it lacks are lost. Add this to the cluster's arguments:`,
        `  recover: "lost-quorum-${number}",`,
    ];
}

export function adviceWhenShutOut({ nodes, desired }: View): string {
    const kinds = nodes.map(({ fault }) => fault?.kind);
    if (kinds.includes("login")) {
        return desired.authorities.length === 0
            ? "Someone has turned auth on, and with `tls: false` the package has no login. Run `etcdctl --user root auth disable`, and then `pulumi up`."
            : 'With auth on, the package needs the user "root" to have the role "root". Give it that, and run `pulumi up`.';
    }
    if (kinds.includes("tls") || kinds.includes("certificate"))
        return "Check this machine's clock, and that the stack's state is the newest: an old one may lack a CA that the members use. Then run `pulumi up`.";
    return "Fix what keeps this machine from the members' client ports, and run `pulumi up`.";
}
