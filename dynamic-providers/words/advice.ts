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
            ? `${name} has lost its write-ahead log, but its database ${remains} is still there. That file may be newer than any snapshot. You can copy it to this machine and pass it as \`restore.from\`.`
            : [],
    );
}

export function adviceWithoutQuorum(view: View): string[] {
    if (mayHaveAdopted(view))
        return [
            "The adopted members count towards the quorum, and this package cannot start them. Start them yourself.",
        ];
    const unaccounted = unaccountedMembers(view);
    const names = unaccounted.map(({ name }) => name);
    const isListed = unaccounted.some(({ isOnListedMachine, unreachable }) => isOnListedMachine && unreachable);
    if (unaccounted.length > 0) {
        const hung = unaccounted.filter(({ fault }) => fault?.kind === "timeout").map(({ name }) => name);
        return [
            ...(hung.length > 0 ? [`If etcd hangs on ${hung.join(", ")}, run \`etcd-cluster restart\` for it.`] : []),
            `${names.join(", ")} may still serve clients that can reach them. If they are gone for good, make sure that they are off.`,
            ...(isListed
                ? [
                      "Then take their machines off the platform's list (`hosts`), add new ones, and add this to the cluster's arguments:",
                      `  forceDelete: ${JSON.stringify(names)},`,
                  ]
                : ["Then add this to the cluster's arguments:", `  replace: ${JSON.stringify(names)},`]),
            "Run `pulumi up`, which then says how to recover.",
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
    const unreachableNames = view.nodes.filter(({ unreachable }) => unreachable).map(({ name }) => name);
    return [
        ...remainsAdvice(view),
        ...(unranked
            ? [
                  `${unranked.name} may have newer data, and its raft index cannot be read. A recovery waits until it can, or until you add it to \`replace\`.`,
              ]
            : []),
        ...(unreachableNames.length > 0 ? [`Make sure that these are off: ${unreachableNames.join(", ")}.`] : []),
        `If their data is gone for good, recover from ${survivor.name}, which has the newest data. Writes that never reached it are lost. Add this to the cluster's arguments:`,
        `  recover: "lost-quorum-${number}",`,
    ];
}

export function adviceWhenShutOut({ nodes, desired }: View): string {
    const kinds = nodes.map(({ fault }) => fault?.kind);
    if (kinds.includes("login") && desired.login === "password") {
        return (
            "etcd takes none of this stack's passwords. Check that the stack's state is the newest. If someone has changed them, " +
            "log in as any user with the role `root`, run `etcdctl user passwd client` with the `clientPassword` output, and then `pulumi up`. " +
            "If nobody can log in, add `restore` with a snapshot."
        );
    }
    if (kinds.includes("login")) {
        return desired.authorities.length === 0
            ? "Someone has turned auth on, and with `tls: false` the package has no login. Run `etcdctl --user root auth disable`, and then `pulumi up`."
            : "Auth is on, and these members do not read the user from a client's certificate. Turn on their `client-cert-auth`, restart them, and run `pulumi up`.";
    }
    if (kinds.includes("tls") || kinds.includes("certificate"))
        return "Check this machine's clock. Check also that the stack's state is the newest, since an old state may lack a CA that the members use. Then run `pulumi up`.";
    return "Let this machine reach the members' client ports (check firewalls and tunnels), and run `pulumi up`.";
}
