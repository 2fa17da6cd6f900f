// A User or a Role of a stack that has only the access kit. It is an ordinary client of etcd: it cannot reach a node,
// and so cannot restart members or read the copies of the cluster's own credentials.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { addressOf } from "../../base/addresses";
import { Diagnosis } from "../../base/diagnosis";
import { parseJson } from "../../base/json";
import { NoSuchRole } from "../../etcd/client/access";
import { Admin } from "../../etcd/client/admin";
import { faultOf } from "../../reconciler/observe/faults";
import { titleOf } from "../../reconciler/stored/copies";
import { OWN_PREFIX } from "../../reconciler/stored/records";
import type { AccessKit } from "../../spec/access-kit";
import { changed, known } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";
import { noSuchRole } from "./change";
import { ROLE, USER, type Entity } from "./entities";

/** Long enough for an election, or for a member's restart. */
const PATIENCE_MS = 15_000;
const RETRY_MS = 250;

export interface Guest {
    kit: AccessKit;
    /** The project and the stack that declare it. */
    stack: string;
    name: string;
    password?: string;
}

/** Says who has made a user or a role. It is not under the cluster's id, so a restore brings it back with them. */
interface Stamp {
    stack: string;
    /** Of the resource, since a renamed one is created before the old one is deleted. */
    id: string;
    hasPassword: boolean;
}

export const guestUser = hooksOf(USER);
export const guestRole = hooksOf(ROLE);

function hooksOf<Fields extends { name: string }, Rights>(
    entity: Entity<Fields, Rights>,
): Hooks<Fields & Guest, Fields & Guest> {
    const { kind } = entity;
    const keyOf = (name: string): string => `${OWN_PREFIX}guests/${kind}/${encodeURIComponent(name)}`;
    const stampOf = async (admin: Admin, name: string): Promise<Stamp | undefined> => {
        const entries = await admin.entriesUnder(keyOf(name));
        return parseJson(entries.find(({ key }) => key === keyOf(name))?.value) as Stamp | undefined;
    };

    /** `isKnown` if the state has the resource. Its stamp may then be missing, since any client can delete keys. */
    async function requireFree(admin: Admin, { name, stack }: Guest, isKnown: boolean): Promise<Stamp | undefined> {
        if (!isKnown && !(await admin.access.isEnabled())) {
            throw new Diagnosis(
                "auth-is-off",
                `The cluster's auth is off, so the ${titleOf(kind, name)} would limit nobody. ` +
                    "Have `auth: true` set on the Cluster, in the stack that owns it.",
            );
        }
        const stamp = await stampOf(admin, name);
        if (isKnown || stamp?.stack === stack || (await entity.rightsOf(admin.access, name)) === undefined)
            return stamp;
        throw new Diagnosis(
            "name-taken",
            `etcd already has the ${titleOf(kind, name)}, which ${stamp ? `the stack ${stamp.stack} has made` : "this stack did not make"}. ` +
                "It was left as it is. Pass another `name`.",
        );
    }

    function bringAbout(id: string, olds: Guest | undefined, news: Fields & Guest): Promise<void> {
        const { name, stack, password } = news;
        return onCluster(news.kit, `${olds ? "update" : "create"} the ${titleOf(kind, name)}`, async (admin) => {
            const last = await requireFree(admin, news, olds !== undefined);
            const hasPassword = last?.hasPassword ?? (olds && olds.password !== undefined);
            const stamp = (has = false): Promise<void> =>
                admin.put(keyOf(name), JSON.stringify({ stack, id, hasPassword: has } satisfies Stamp));
            // The stamp goes first. After a kill, the next run would otherwise take our user or role for someone else's.
            await stamp(hasPassword);
            await entity.put(admin.access, news, { hasPassword }, olds?.password);
            await stamp(password !== undefined);
        });
    }

    return {
        async check(olds, news, run) {
            entity.check(news);
            const [kit, name, stack] = [
                known<AccessKit>(news.kit),
                known<string>(news.name),
                known<string>(news.stack),
            ];
            if (kit) run.accessKits.set(kit.cluster, kit);
            if (kit && name && stack && olds.name !== name) {
                const action = `create the ${titleOf(kind, name)}`;
                await onCluster(kit, action, (admin) => requireFree(admin, { kit, name, stack }, false));
            }
            return news;
        },
        async diff(id, olds, news, run) {
            const kit = known<AccessKit>(news.kit);
            const replaces = [
                ...changed<"name">(olds, news, ["name"]),
                ...(kit && kit.cluster !== olds.kit.cluster ? ["kit"] : []),
            ];
            const keys = ["name", "kit", "stack", ...entity.keys] as const;
            if (changed<keyof (Fields & Guest) & string>(olds, news, keys).length > 0)
                return { changes: true, replaces };
            const title = titleOf(kind, olds.name);
            return onCluster(olds.kit, `read the ${title}`, async (admin) => {
                const isLive = await entity.isLive(admin.access, olds);
                if (!isLive) run.log("warning", `The ${title} is missing, or is not as the program has it.`);
                return { changes: !isLive || (await stampOf(admin, olds.name))?.id !== id };
            });
        },
        async create(inputs) {
            const id = randomUUID();
            await bringAbout(id, undefined, inputs);
            return { id, state: inputs };
        },
        async update(id, olds, news) {
            await bringAbout(id, olds, news);
            return news;
        },
        delete: (id, { kit, name }, run) =>
            onCluster(run.accessKits.get(kit.cluster) ?? kit, `delete the ${titleOf(kind, name)}`, async (admin) => {
                if (((await stampOf(admin, name))?.id ?? id) !== id) return;
                await entity.remove(admin.access, name);
                await admin.delete(keyOf(name));
            }),
    };
}

/** Tries each endpoint in turn. `use` may be repeated. */
async function onCluster<Result>(
    kit: AccessKit,
    action: string,
    use: (admin: Admin) => Promise<Result>,
): Promise<Result> {
    const { endpoints, caCert, clientCert, clientKey, clientPassword } = kit;
    const trusted = { cert: caCert, key: "" };
    const authority = { name: "", clientCa: trusted, peerCa: trusted, admin: { cert: clientCert, key: clientKey } };
    const deadline = performance.now() + PATIENCE_MS;
    for (;;) {
        const failures: string[] = [];
        for (const url of endpoints) {
            const admin = new Admin(addressOf(url), {
                pki: caCert ? { authorities: [authority] } : undefined,
                passwords: { client: clientPassword },
            });
            try {
                return await use(admin);
            } catch (error) {
                if (error instanceof Diagnosis) throw error;
                if (error instanceof NoSuchRole) throw noSuchRole(action, error);
                failures.push(`  ${url}: ${faultOf(error).evidence}`);
            } finally {
                admin.close();
            }
        }
        if (performance.now() > deadline) throw unreachable(action, failures);
        await sleep(RETRY_MS);
    }
}

const unreachable = (action: string, failures: string[]): Diagnosis =>
    new Diagnosis(
        "access-kit-unusable",
        [
            `Could not ${action}, since no endpoint of the access kit serves:`,
            ...failures,
            "Run this where the endpoints can be reached. If the cluster's members or its `clientCert` have changed, run " +
                "`pulumi up` with the present access kit. If the cluster is gone, use `pulumi state delete`.",
        ].join("\n"),
    );
