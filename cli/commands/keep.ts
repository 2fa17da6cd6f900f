// `keep`: the keeper in the foreground, and the switch that pauses every keeper of the cluster.
import { Connections } from "../../drivers/connections";
import { keep as runKeeper } from "../../keeper/keeper";
import { keeperKitOf } from "../../reconciler/stored/keeper-kit";
import { Records } from "../../reconciler/stored/records";
import type { KeeperOptions } from "../../spec/keeper-kit";
import { DUTIES, type KeeperDuty } from "../../spec/parts/keeper";
import { Exit, EXIT, misuse } from "../exit";
import { endOf, operatorName } from "../operator";
import { supersededNote } from "../report/health";
import { ownAmong, type Session } from "../session";

export interface KeepFlags {
    without?: KeeperDuty[];
    moveAfter?: number;
    listen?: KeeperOptions["metrics"];
    name: string;
}

/** Runs until it is interrupted. Its log is JSON, with or without --json. */
export async function keep({ kit, terminal, context }: Session, flags: KeepFlags): Promise<number> {
    if (!kit.status.clusterId) throw misuse("No run has finished for this cluster yet. Run `pulumi up` first.");
    if (flags.moveAfter !== undefined && ownAmong(kit.spec.nodes).some(({ driver }) => driver !== "kubernetes"))
        throw misuse("--move-after is only for pods. Leave it out.");
    const duties = DUTIES.filter((duty) => !flags.without?.includes(duty));
    const options = { name: flags.name, duties, moveAfterMs: flags.moveAfter, metrics: flags.listen };
    const stopping = new AbortController();
    for (const signal of ["SIGINT", "SIGTERM"])
        process.once(signal, () => {
            stopping.abort();
        });
    await runKeeper(
        { ...keeperKitOf(kit.spec, kit.status, options), credentials: kit.credentials },
        {
            connect: () =>
                new Connections(context.connections.overrides, (line) => {
                    terminal.say(line);
                }),
            write: (line) => process.stdout.write(`${line}\n`),
            signal: stopping.signal,
        },
    );
    return EXIT.ok;
}

export async function pause(session: Session, flags: { for?: number }): Promise<number> {
    const until = flags.for === undefined ? undefined : endOf(flags.for);
    const end = until ?? "`etcd-cluster keep resume`";
    await session.terminal.confirm(`The plan: pause every keeper of ${session.kit.name} until ${end}.`);
    await changeRecords(session, (records) => records.setPause({ until, by: operatorName() }));
    session.terminal.show({ text: () => `The keepers are paused until ${end}.`, json: { paused: true, until } });
    return EXIT.ok;
}

export async function resume(session: Session): Promise<number> {
    await session.terminal.confirm(
        `The plan: let the keepers of ${session.kit.name} go on, and try again each repair that has failed.`,
    );
    await changeRecords(session, async (records) => {
        const { journal } = await records.read({ serializable: false });
        if (journal?.attempts.length) await records.storeJournal({ ...journal, attempts: [] });
        await records.setPause();
    });
    session.terminal.show({
        text: () => "The keepers go on, unless the program has `paused: true`.",
        json: { paused: false },
    });
    return EXIT.ok;
}

function changeRecords(session: Session, change: (records: Records) => Promise<void>): Promise<void> {
    return session.looking((look) => {
        const [superseded] = supersededNote(session.kit, look);
        if (superseded) throw new Error(superseded);
        const [leader] = look.voters.values();
        if (!leader) throw new Exit(EXIT.noQuorum, "No quorum can be seen. Without one, no keeper changes anything.");
        if (look.observed.quorum?.alarms.length)
            throw new Error(
                "etcd takes no writes while it has an alarm. To hold a keeper now, stop its process, its unit or its Deployment.",
            );
        return change(new Records(leader.admin, leader.status.clusterId, session.kit.spec.identity));
    });
}
