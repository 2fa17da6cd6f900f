// The commands and their options. A command's code is loaded only when it runs, so that `status` starts quickly.
import { readFileSync } from "node:fs";
import { Command, Option } from "commander";
import { DUTIES } from "../spec/parts/keeper";
import type { Moment } from "../spec/parts/moment";
import type { KeepFlags } from "./commands/keep";
import type { KeysFlags } from "./commands/keys";
import { durationOption, dutyList, listenAddress, momentOption, repeated, wholeNumber } from "./options";
import type { Session } from "./session";

export interface Flags {
    kit?: string;
    identity?: string[];
    stack?: string;
    cluster?: string;
    json?: boolean;
    yes?: boolean;
}

const EXIT_CODES = `
Exit codes:
  0    all is well
  1    something is wrong, or the command could not finish
  2    the arguments, the kit or the stack cannot be used
  3    no quorum can be seen
  4    the plan was not confirmed, and nothing was changed
  130  interrupted`;

export function declareProgram(
    start: (flags: Flags, work: (session: Session) => Promise<number>) => Promise<void>,
): Command {
    const { version } = JSON.parse(readFileSync(require.resolve("pulumi-etcd-cluster/package.json"), "utf8")) as {
        version: string;
    };
    const program = new Command("etcd-cluster")
        .description(
            "Looks at and operates a cluster of pulumi-etcd-cluster. It finds the cluster in the current stack, or in a kit.",
        )
        .version(version)
        .exitOverride()
        .configureHelp({ showGlobalOptions: true })
        .addOption(new Option("--kit <file>", "use this kit, and no Pulumi").conflicts(["stack", "cluster"]))
        .option("--identity <file>", "the age key of a kit or a backup; may be repeated", repeated)
        .option("-s, --stack <name>", "use this stack, and not the selected one")
        .option("--cluster <name>", "the Cluster's name, if the stack has several")
        .option("--json", "print the result as JSON")
        .option("-y, --yes", "do not ask before a change")
        .addHelpText("after", examples("status", "--kit main.kit doctor", "help restart") + `\n${EXIT_CODES}`);
    const act = (work: (session: Session) => Promise<number>): Promise<void> => start(program.opts<Flags>(), work);
    const isJson = (): boolean | undefined => program.opts<Flags>().json;
    const command = (parent: Command, usage: string, summary: string, ...uses: string[]): Command =>
        parent
            .command(usage)
            .description(summary)
            .addHelpText("after", examples(...uses));
    const members = (): Promise<typeof import("./commands/members.js")> => import("./commands/members.js");
    const snapshots = (): Promise<typeof import("./commands/snapshot.js")> => import("./commands/snapshot.js");

    command(program, "status", "show the members, and what is wrong", "status", "status --watch", "status --json")
        .option("-w, --watch", "show it again every 2 s")
        .action((flags: { watch?: boolean }) =>
            act(async (session) => (await import("./commands/status.js")).status(session, flags)),
        );

    command(program, "doctor", "make deeper checks, and give the cures", "doctor", "doctor --bundle report.tar.gz")
        .option("--bundle <file>", "also save logs and metrics, with no secret or value")
        .action((flags: { bundle?: string }) =>
            act(async (session) => (await import("./commands/doctor.js")).doctor(session, flags)),
        );

    command(program, "logs <member>", "print a member's log", "logs main-0", "logs main-0-x7kq -f")
        .option("-f, --follow", "go on printing new lines")
        .option("-n, --lines <count>", "how many of the last lines", wholeNumber, 100)
        .action((member: string, flags: { lines: number; follow?: boolean }) =>
            act(async (session) =>
                (await import("./commands/logs.js")).logs(session, member, { ...flags, json: isJson() }),
            ),
        );

    command(
        program,
        "ctl <args...>",
        "run etcdctl, logged in as root",
        "ctl -- get /registry --prefix --keys-only",
        "ctl --member main-0 -- endpoint status",
    )
        .usage("[options] -- <args...>")
        .showHelpAfterError("Put etcdctl's arguments after --.")
        .option("--member <member>", "call only this member")
        .action((args: string[], flags: { member?: string }) =>
            act(async (session) =>
                (await import("./commands/ctl.js")).ctl(session, args, { ...flags, json: isJson() }),
            ),
        );

    const maintenance = command(
        program,
        "maintenance",
        "take a member out of service, or put it back",
        "maintenance start main-0",
        "maintenance end main-0",
    );
    command(
        maintenance,
        "start <member>",
        "stop it safely, and make every run leave it alone",
        "maintenance start main-0 --for 4h",
    )
        .addOption(durationOption("--for <duration>", "when the maintenance expires", "1h"))
        .action((member: string, flags: { for: number }) =>
            act(async (session) => (await members()).startMaintenance(session, member, flags)),
        );
    command(maintenance, "end <member>", "start it, and wait until it serves", "maintenance end main-0").action(
        (member: string) => act(async (session) => (await members()).endMaintenance(session, member)),
    );

    command(
        program,
        "restart [member]",
        "restart one member, or all in turn",
        "restart main-0",
        "restart --yes",
    ).action((member: string | undefined) => act(async (session) => (await members()).restart(session, member)));

    command(
        program,
        "each <command...>",
        "run a command on each machine in turn",
        "each -- systemctl reboot",
        "each -- 'apt-get -y upgrade && reboot'",
    )
        .usage("[options] -- <command...>")
        .showHelpAfterError("Put the command after --.")
        .option("--member <member>", "only on this member's machine")
        .addOption(durationOption("--timeout <duration>", "for the command and its reboot, on each machine", "30m"))
        .action((words: string[], flags: { timeout: number; member?: string }) =>
            act(async (session) => (await members()).each(session, words, flags)),
        );

    const keepers = (): Promise<typeof import("./commands/keep.js")> => import("./commands/keep.js");
    const keep = command(
        program,
        "keep",
        "heal the cluster until interrupted, or pause its keepers",
        "--kit main.kit keep --listen 2391",
        "keep --without rebuild,defragment",
        "keep pause --for 2h",
    )
        .option("--without <duties>", `any of ${DUTIES.join(", ")}`, dutyList)
        .addOption(durationOption("--move-after <duration>", "on pods, move a member whose host is gone"))
        .option("--listen <[host:]port>", "serve /metrics and /healthz there", listenAddress)
        .option("--name <name>", "what status and the log call it", "keep")
        .action((flags: KeepFlags) => act(async (session) => (await keepers()).keep(session, flags)));
    keep.showHelpAfterError("`keep` runs a keeper. Its only commands are `keep pause` and `keep resume`.");
    keep.hook("preSubcommand", (_keep, chosen) => {
        const given = keep.options.find((option) => keep.getOptionValueSource(option.attributeName()) === "cli");
        if (given)
            keep.error(
                `error: \`keep ${chosen.name()}\` is for every keeper of the cluster. Leave out ${given.long ?? ""}.`,
            );
    });
    command(keep, "pause", "make every keeper stand still", "keep pause", "keep pause --for 2h")
        .addOption(durationOption("--for <duration>", "when the pause ends by itself"))
        .action((flags: { for?: number }) => act(async (session) => (await keepers()).pause(session, flags)));
    command(keep, "resume", "end the pause, and retry the repairs that have failed", "keep resume").action(() =>
        act(async (session) => (await keepers()).resume(session)),
    );

    const snapshot = command(program, "snapshot", "save, list or verify snapshots", "snapshot save", "snapshot verify");
    command(
        snapshot,
        "save [file]",
        "save one to the file, or to the backup store",
        "snapshot save",
        "snapshot save now.db",
    ).action((file: string | undefined) => act(async (session) => (await snapshots()).save(session, file)));
    command(snapshot, "list", "list those in the backup store", "snapshot list").action(() =>
        act(async (session) => (await snapshots()).list(session)),
    );
    command(
        snapshot,
        "verify [location]",
        "restore one in a scratch etcd, by default the newest",
        "snapshot verify",
        "snapshot verify s3://bucket/now.db",
    )
        .addOption(momentOption())
        .action((from: string | undefined, { at }: { at?: Moment }) =>
            act(async (session) => (await snapshots()).verify(session, { from, at })),
        );

    const prefixes = (): Promise<typeof import("./commands/keys.js")> => import("./commands/keys.js");
    const keys = command(
        program,
        "keys",
        "compare one prefix with its past, or bring that back",
        "keys diff --prefix /team-a/ --at 1042",
        "keys restore --prefix /team-a/ --at 1042",
    );
    const onPrefix = (name: string, summary: string): Command =>
        command(
            keys,
            name,
            summary,
            `keys ${name} --prefix /team-a/ --at 2027-01-14T09:30:00Z`,
            `keys ${name} --prefix /team-a/ --from now.db`,
        )
            .requiredOption("--prefix <prefix>", "every key that begins with this")
            .addOption(momentOption())
            .option("--from <location>", "a snapshot, as a path or an s3:// URL");
    onPrefix("diff", "list the keys that were deleted, changed or added since").action((flags: KeysFlags) =>
        act(async (session) => (await prefixes()).diff(session, flags)),
    );
    onPrefix("restore", "make the prefix as it was, and touch no other key")
        .option("--only-deleted", "keep the keys that were changed or added since")
        .action((flags: KeysFlags) => act(async (session) => (await prefixes()).restore(session, flags)));

    command(
        program,
        "kit",
        "save all that it takes to operate or reclaim the cluster",
        "kit --out main.kit",
        "kit --out main.kit.age --encrypt-to age1...",
        "kit --pem certificates",
    )
        .option("--out <file>", "where to save it, or - for a pipe")
        .option("--encrypt-to <recipient>", "encrypt it with age; may be repeated", repeated)
        .addOption(new Option("--pem <dir>", "write the CAs, to leave the package").conflicts(["out", "encryptTo"]))
        .action((flags: { out?: string; encryptTo?: string[]; pem?: string }) =>
            act(async (session) => (await import("./commands/kit.js")).kit(session, flags)),
        );
    return program;
}

const examples = (...uses: string[]): string => `\nExamples:${uses.map((use) => `\n  etcd-cluster ${use}`).join("")}`;
