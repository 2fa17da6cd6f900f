// What the reviewer of a preview must not miss: data discarded, clients cut off, security lowered, backups changed.
import { isDeepStrictEqual } from "node:util";
import type { Settings } from "../../../etcd/config/settings";
import type { Forecast } from "../../../planner/forecast";
import type { SecretArguments } from "../../../spec/arguments";
import type { NodeSpec } from "../../../spec/node-spec";
import type { Backup } from "../../../spec/parts/backup";
import { known, UNKNOWN, type Previewed } from "../../../spec/unknown";
import type { MembershipInputs, MembershipState } from "../membership-state";

const DATA = "Data discarded";
const CLIENTS = "Clients cut off";
const SECURITY = "Security lowered";
const BACKUPS = "Backups changed";

/** A heading and a sentence, or false if there is nothing to warn of. */
type Finding = [string, string] | false;
type News = Previewed<MembershipInputs>;

/** An argument that is not known yet gives no warning, except `backup`, since an unknown bucket is a new one. */
export function warningsOf(olds: MembershipState | undefined, news: News, outlook: Forecast): string[] {
    const changes = olds?.clusterId
        ? [
              ...ofPorts(olds, news),
              ...ofCertificates(olds, news),
              ...ofSettings(olds.settings, news),
              ...ofBackup(olds.data, news),
          ]
        : [];
    return [...ofPlan(outlook), ...changes].flatMap((finding) => (finding ? finding.join(": ") : []));
}

function ofPlan({ plan, end, weakest }: Forecast): Finding[] {
    const start = plan[0]?.view;
    if (!start?.established) return [];
    const steps = plan.map(({ decision }) => decision);
    const refounding = steps.find((step) => step.kind === "refound");
    const switchesAuth = steps.some(({ kind }) => kind === "switch-auth");
    const allLeave =
        start.voters.length > 0 &&
        end.decision.kind === "done" &&
        start.voters.every(({ id }) => !end.view.voters.some((voter) => voter.id === id));
    const { auth, login, restore } = start.desired;
    const [stranger, anyone] =
        login === "password"
            ? ["a client with no password", "anyone"]
            : ["a certificate whose name is no etcd user", "every client certificate"];
    return [
        refounding !== undefined && [
            DATA,
            refounding.source === undefined
                ? `the restore of ${restore?.to ?? restore?.from ?? ""} loses every write since that ${restore?.to ? "moment" : "snapshot"}.`
                : "if no quorum returns, the recovery loses every write that the survivor lacks.",
        ],
        start.quorum !== undefined && weakest === -1 && [CLIENTS, "service pauses during this run."],
        allLeave && [
            CLIENTS,
            "every member is replaced, so clients that know only the present members' URLs lose the cluster.",
        ],
        switchesAuth &&
            (auth
                ? [CLIENTS, `auth is turned on, so ${stranger} loses all access.`]
                : [SECURITY, `auth is turned off, so ${anyone} may read and write every key.`]),
    ];
}

function ofPorts(olds: MembershipState, { slots }: News): Finding[] {
    const staying = (slots === UNKNOWN ? [] : slots).flatMap(({ node }) => known<NodeSpec>(node) ?? []);
    const isChanged = (differs: (was: NodeSpec, is: NodeSpec) => boolean): boolean =>
        olds.slots.some(({ node: was }) => staying.some((is) => is.id === was.id && differs(was, is)));
    return [
        isChanged((was, is) => was.clientUrl !== is.clientUrl) && [
            CLIENTS,
            "the client port changes, so clients that know only the present URLs lose the cluster.",
        ],
        isChanged((was, is) => was.httpUrl !== is.httpUrl) && [
            CLIENTS,
            "`ports.http` changes, so Prometheus and other clients that use HTTP need the new port.",
        ],
    ];
}

function ofCertificates(olds: MembershipState, news: News): Finding[] {
    const options = known(news.options);
    if (!options || !olds.identity.pki) return [];
    const [before, after] = [olds.options.authorities, options.authorities];
    const lostNames = olds.options.leaves.serverNames.filter((name) => !options.leaves.serverNames.includes(name));
    const addedOwn = known(news.ownAuthorities)?.filter((name) => !before.includes(name)) ?? [];
    return [
        ...before.map(
            (name): Finding =>
                !after.includes(name) && [
                    CLIENTS,
                    `the CA "${name}" is dropped, so every certificate that it signed is refused.`,
                ],
        ),
        before[0] !== after[0] && [
            CLIENTS,
            `the CA "${after[0] ?? ""}" begins to sign, so a client whose \`caCert\` lacks it refuses the members.`,
        ],
        lostNames.length > 0 && [CLIENTS, `the members' certificates no longer cover ${lostNames.join(", ")}.`],
        ...addedOwn.map(
            (name): Finding =>
                options.auth === false && [
                    SECURITY,
                    `auth is off, so every certificate from your CA "${name}" may do anything.`,
                ],
        ),
    ];
}

type Risk = [setting: string, heading: string, isTaken: (before: unknown, after: unknown) => boolean, effect: string];

const isTurnedOn = (before: unknown, after: unknown): boolean => before !== true && after === true;
const isOpened = (before: unknown, after: unknown = "*"): boolean => before !== undefined && after === "*";
const hasMore = (fewer: unknown, more: unknown): boolean =>
    Array.isArray(fewer) && (!Array.isArray(more) || more.some((item) => !fewer.includes(item)));
/** etcd's default for "bcrypt-cost". */
const BCRYPT_COST = 10;

const RISKS: Risk[] = [
    ["unsafe-no-fsync", DATA, isTurnedOn, "a crash can lose acknowledged writes"],
    ["tls-min-version", CLIENTS, (_, after) => after === "TLS1.3", "clients without TLS 1.3 are refused"],
    ["tls-min-version", SECURITY, (before) => before === "TLS1.3", "TLS 1.2 is accepted again"],
    ["tls-max-version", SECURITY, (_, after) => after === "TLS1.2", "TLS 1.3 is no longer offered"],
    [
        "cipher-suites",
        CLIENTS,
        (before, after) => hasMore(after, before),
        "clients that need another suite are refused",
    ],
    ["cipher-suites", SECURITY, hasMore, "more suites are accepted"],
    ["enable-pprof", SECURITY, isTurnedOn, "any client can profile the members"],
    ["cors", SECURITY, isOpened, "any origin is accepted"],
    ["host-whitelist", SECURITY, isOpened, "any host name is accepted"],
    [
        "bcrypt-cost",
        SECURITY,
        (before = BCRYPT_COST, after = BCRYPT_COST) => Number(after) < Number(before),
        "new passwords are quicker to guess",
    ],
];

function ofSettings(before: Settings, news: News): Finding[] {
    const after = known(news.settings);
    if (!after) return [];
    return RISKS.map(
        ([name, heading, isTaken, effect]) =>
            !isDeepStrictEqual(before[name], after[name]) &&
            isTaken(before[name], after[name]) && [heading, `"${name}" changes in \`settings\`, so ${effect}.`],
    );
}

/** These name the fields and never their values, which the user may have marked as secret. The diff shows the values. */
function ofBackup({ backup: before, isBackupDeclined }: SecretArguments, { data }: News): Finding[] {
    if (data === UNKNOWN) return [];
    if (data.isBackupDeclined && !isBackupDeclined)
        return [[BACKUPS, "with `backup: false` no snapshot is taken, and a destroy loses the keys."]];
    if (!before) return [];
    if (!data.backup) return [[BACKUPS, "`backup` is removed, so no more snapshots go to its store."]];
    const after = known(data.backup);
    if (!after) return [[BACKUPS, "`backup` is not known yet, so snapshots may go to another store."]];

    const [was, is] = [fieldsOf(before), fieldsOf(after)];
    const names = Object.keys({ ...was, ...is }).filter((name) => !isDeepStrictEqual(was[name], is[name]));
    const effects = [
        after.keep < before.keep ? " Snapshots beyond the new `keep` will be deleted." : "",
        before.retain && !isDeepStrictEqual(before.retain, after.retain)
            ? " Snapshots that only the old `retain` has kept will be deleted."
            : "",
        before.encryptTo && !after.encryptTo ? " New backups are NOT ENCRYPTED." : "",
        before.continuous && !after.continuous ? " Changes between snapshots are no longer saved." : "",
        before.everyMinutes && !after.everyMinutes ? " Scheduled snapshots stop." : "",
    ];
    const list = names.map((name) => `\`backup.${name}\``).join(", ");
    return [names.length > 0 && [BACKUPS, `this run changes ${list}.${effects.join("")}`]];
}

function fieldsOf({ s3, everyMinutes, ...rest }: Backup): Record<string, unknown> {
    const ofBucket = Object.entries<unknown>(s3 ?? {}).map(([name, value]): [string, unknown] => [`s3.${name}`, value]);
    return { ...rest, every: everyMinutes, ...Object.fromEntries(ofBucket) };
}
