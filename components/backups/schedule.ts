// Decides who takes the scheduled snapshots: a keeper if the program has one, and otherwise the nodes' own job.
import * as pulumi from "@pulumi/pulumi";
import { parseArguments } from "../../spec/arguments";
import { whyOnlyKeeper, type Backup } from "../../spec/parts/backup";
import type { Declarations } from "../access/declarations";
import type { ClusterArgs } from "../cluster/args";
import type { ClusterHandle } from "../cluster/cluster-handle";
import type { BackupJob, Site } from "../platforms/platform";
import { checkedOn } from "../refusal";
import { plainArguments } from "../plain-data";
import { outputOf } from "../outputs";
import { backupFiles } from "./backup-job";

export class Schedule {
    /** The plain part of `backup`, if it has a schedule. */
    readonly backup: Backup | undefined;
    /** It fails if nothing can keep the schedule, and is undefined if there is none. */
    readonly isByKeeper: pulumi.Output<true | undefined> | undefined;
    private site: Site | undefined;

    constructor(
        private readonly cluster: pulumi.Resource,
        args: ClusterArgs,
        private readonly declarations: Declarations,
    ) {
        const { backup } = parseArguments(plainArguments(args, ["backup"]));
        this.backup = backup?.everyMinutes ? backup : undefined;
        this.isByKeeper = this.backup && outputOf(declarations.all).apply(() => this.check(backup));
    }

    private get hasKeeper(): boolean {
        return this.declarations.hasBackupKeeper || this.backup?.outsideKeeper === true;
    }

    /** Checks `backup` again once all of it is known. */
    checked(backup: pulumi.Input<Backup | undefined>): pulumi.Input<Backup | undefined> {
        if (!this.isByKeeper) return backup;
        const whole = pulumi.unsecret(pulumi.all([pulumi.output(backup), this.isByKeeper]));
        const check = whole.apply(([known]) => this.check(known));
        // `all` would make the whole secret, and a reviewer should see what changes.
        return check.apply(() => backup) as pulumi.Input<Backup | undefined>;
    }

    declareJob(
        name: string,
        handle: ClusterHandle,
        nodes: BackupJob["nodes"],
        opts: pulumi.CustomResourceOptions,
    ): void {
        const { site } = handle;
        const { backup } = this;
        this.site = site;
        if (!backup?.everyMinutes || !site.scheduleBackups || whyOnlyKeeper(backup)) return;
        // The job's certificate is declared even if a Keeper takes over the schedule, because deleting a certificate
        // restarts every member.
        const job = { everyMinutes: backup.everyMinutes, files: backupFiles(name, handle, opts), nodes };
        this.declarations.atClose(() => {
            if (!this.hasKeeper) site.scheduleBackups?.(job);
        });
    }

    private check(backup: Backup | undefined): true | undefined {
        if (this.hasKeeper) return true;
        const { site } = this;
        const obstacle = backup && whyOnlyKeeper(backup);
        if (site?.scheduleBackups && !obstacle) return undefined;
        return checkedOn(this.cluster, () => {
            const { cause, cure } = (site?.scheduleBackups && obstacle) ?? {
                cause: "On this platform, a schedule in `backup`",
                cure: "leave `backup.every` and `backup.continuous` out",
            };
            const how = this.declarations.isPartial ? "and set `hasKeeper: true`" : "with no `await` between the two";
            const keeper = site?.keepers
                ? `Declare a Keeper for this Cluster, ${how}`
                : "Run `etcd-cluster keep` and set `backup.outsideKeeper`";
            throw new Error(`${cause} needs a keeper with the duty \`backup\`. ${keeper}, or ${cure}.`);
        });
    }
}
