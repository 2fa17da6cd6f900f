// User and Role. Their `diff` looks at the live cluster, so a plain `up` undoes what was changed by hand.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Access, KeyRange } from "../../etcd/client/access";
import { messageOf } from "../../base/errors";
import type { Permission } from "../../etcd/client/permission";
import { Final } from "../../reconciler/survey";
import { titleOf, type Copies, type Copy } from "../../reconciler/stored/copies";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { checkRole, checkUser } from "../../spec/parts/access";
import { ROLES_WITHOUT_AUTH } from "../cluster/choices";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { hasLeft } from "./declared";
import { revoke } from "./revoking";
import { onVoter, type ClusterRoute } from "../cluster/route";
import { changed, known, type Previewed } from "../../spec/unknown";

export interface Common {
    cluster: ClusterRoute;
    /** Identifies the cluster even in a preview, where `cluster` may be unknown. */
    pkiId: string;
    name: string;
    ownUrn: string;
    /** The Cluster has an `auth` argument. */
    isAuthChosen: boolean;
    declaredAs?: string;
    password?: string;
}

export interface UserInputs extends Common {
    roles: string[];
}

export interface RoleInputs extends Common {
    permissions: Permission[];
}

/** What a delete must know to undo a resource's work. The copy in etcd has it too, for a successor with the same name. */
export interface Undo<Rights> {
    /** The rights that the user or role had when this stack took it over. Undefined if this stack made it. */
    found?: Rights;
    /** Whether this stack has set a password. Undefined where that is not known. */
    hasPassword?: boolean;
    /** Identifies the resource that wrote this. Earlier releases wrote none, and neither does a restore. */
    stamp?: string;
}

type Leaving<Rights> = Pick<Common, "cluster" | "name"> & Pick<Undo<Rights>, "found">;

interface Entity<Inputs, Rights> {
    kind: "user" | "role";
    /** The inputs that only this kind has. */
    keys: (keyof Inputs & string)[];
    check(news: Previewed<Inputs>): void;
    /** Undefined if the user or role does not exist. */
    rightsOf(access: Access, name: string): Promise<Rights | undefined>;
    isLive(access: Access, state: Inputs): Promise<boolean>;
    put(access: Access, news: Inputs, undo: Undo<Rights>, lastPassword?: string): Promise<void>;
    putBack(access: Access, name: string, found: Rights): Promise<void>;
    remove(access: Access, name: string): Promise<void>;
}

export const user = hooksOf<UserInputs, string[]>({
    kind: "user",
    keys: ["roles", "password"],
    check: checkUser,
    rightsOf: (access, name) => access.rolesOf(name),
    async isLive(access, { name, roles, password }) {
        const held = await access.rolesOf(name);
        if (!held || !isDeepStrictEqual(new Set(held), new Set(roles))) return false;
        return password === undefined || !(await access.refuses(name, password));
    },
    async put(access, { name, roles, password }, { found, hasPassword }, lastPassword) {
        // etcd fixes at creation whether a user has a password. One that we took over keeps whichever it had.
        const isNewLogin = password === undefined ? hasPassword === true : hasPassword === false && !found;
        const existed = (await access.rolesOf(name)) !== undefined;
        await access.putUser(name, roles, password, isNewLogin);
        if (isNewLogin || !existed || password === undefined) return;
        // Setting a password ends the logins of the user's clients, even if the password is the same.
        const canTell = password === lastPassword || (await access.isEnabled());
        if (canTell && !(await access.refuses(name, password))) return;
        await access.changePassword(name, password);
        // etcd silently ignores that change for a user that was created with no password.
        if (await access.refuses(name, password)) await access.putUser(name, roles, password, true);
    },
    putBack: async (access, name, roles) => access.putUser(name, await access.existing(roles), undefined, false),
    remove: (access, name) => access.deleteUser(name),
});

export const role = hooksOf<RoleInputs, KeyRange[]>({
    kind: "role",
    keys: ["permissions"],
    check: checkRole,
    rightsOf: (access, name) => access.rangesOf(name),
    isLive: (access, { name, permissions }) => access.hasExactly(name, permissions),
    put: (access, { name, permissions }) => access.putRole(name, permissions),
    putBack: (access, name, ranges) => access.putRole(name, ranges),
    remove: (access, name) => access.deleteRole(name),
});

function hooksOf<Inputs extends Common, Rights>(
    entity: Entity<Inputs, Rights>,
): Hooks<Inputs, Inputs & Omit<Undo<Rights>, "hasPassword">> & {
    /** What `delete` does, for a user or role that is no longer in the state. */
    retire(state: Leaving<Rights>, run: Run): Promise<void>;
} {
    type State = Inputs & Omit<Undo<Rights>, "hasPassword">;
    const { kind } = entity;
    const change = <Result>(
        run: Run,
        verb: string,
        { cluster, name }: Leaving<Rights>,
        use: Use<Result>,
    ): Promise<Result> =>
        on(run, cluster, parseTimeouts(cluster.timeouts).change, use).catch((error: unknown) => {
            throw new Error(
                `Could not ${verb} the ${titleOf(kind, name)}: ${messageOf(error)}. Then run \`pulumi up\`.`,
            );
        });
    const readCopy = (copies: Copies, name: string): Promise<(Copy & Undo<Rights>) | undefined> =>
        copies.read(titleOf(kind, name));
    const copyOf = ({ name, declaredAs }: Common, { found, hasPassword, stamp }: Undo<Rights>): Copy & Undo<Rights> => {
        const title = titleOf(kind, name);
        const revokes = found ? [] : [{ kind, name, id: `last ${title}` }];
        return { title, declaredAs, revokes, of: { kind, name }, found, hasPassword, stamp };
    };

    async function bringAbout(verb: string, olds: State | undefined, news: Inputs, run: Run): Promise<State> {
        const hasPassword = news.password !== undefined;
        const stamp = olds?.stamp ?? randomUUID();
        const undo = await change(run, verb, news, async (access, copies) => {
            const copy = await readCopy(copies, news.name);
            const record = copy ?? olds ?? { found: await entity.rightsOf(access, news.name) };
            const past = {
                stamp,
                found: record.found,
                hasPassword: copy?.hasPassword ?? (olds && olds.password !== undefined),
            };
            // The copy goes first. After a kill, the next run would otherwise take our user or role for someone else's.
            if (!copy) await copies.put(copyOf(news, past));
            await entity.put(access, news, past, olds?.password);
            await copies.put(copyOf(news, { ...past, hasPassword }));
            return past;
        });
        // Snapshots still have the user with its password, so a restore must delete that user.
        if (undo.hasPassword && !hasPassword)
            await revoke(news.cluster, [{ kind, name: news.name, id: randomUUID(), unused: true }], run);
        return { ...news, found: undo.found, stamp };
    }

    async function retire(state: Leaving<Rights>, run: Run): Promise<void> {
        const { cluster, name } = state;
        const title = titleOf(kind, name);
        const { found, isAuthOn } = await change(run, "delete", state, async (access, copies) => {
            const { found: rights } = (await readCopy(copies, name)) ?? state;
            if (!rights) await entity.remove(access, name);
            else if (await entity.rightsOf(access, name)) await entity.putBack(access, name, rights);
            return { found: rights, isAuthOn: await access.isEnabled() };
        });
        if (found)
            run.log("info", `This stack did not make the ${title}, so it stays, with the rights that it had before.`);
        else await revoke(cluster, [{ kind, name, id: randomUUID(), ...(!isAuthOn && { unused: true }) }], run);
        await change(run, "delete", state, (_access, copies) => copies.delete(title));
    }

    return {
        check(_olds, news, run) {
            entity.check(news);
            const [cluster, name, urn] = [known<ClusterRoute>(news.cluster), known(news.name), known(news.ownUrn)];
            // Membership makes the same check, but does not know of a User or Role that is declared late.
            const { isAuthOn } = run.cluster(cluster?.identity ?? { token: news.pkiId });
            if (news.isAuthChosen === false && isAuthOn === false) throw new Error(ROLES_WITHOUT_AUTH);
            if (!cluster || !name || !urn) return news;
            const { declaredTitles } = run.cluster(cluster.identity);
            if ((declaredTitles.get(titleOf(kind, name)) ?? urn) !== urn) {
                throw new Error(
                    `\`name\` is "${name}", as is that of ${declaredTitles.get(titleOf(kind, name)) ?? ""}. Give each its own.`,
                );
            }
            declaredTitles.set(titleOf(kind, name), urn);
            return news;
        },

        async diff(_id, olds, news, run) {
            const replaces = changed<keyof Inputs & string>(olds, news, ["pkiId", "name"]);
            const keys = [...replaces, ...entity.keys, "cluster", "ownUrn", "declaredAs"] as const;
            if (changed<keyof Inputs & string>(olds, news, keys).length > 0) return { changes: true, replaces };
            const look: Use<{ drift?: string; hasCopy?: boolean }> = async (access, copies) => {
                const [isLive, copy] = [await entity.isLive(access, olds), await readCopy(copies, olds.name)];
                return {
                    drift: isLive ? undefined : "is missing, or is not as the program has it",
                    // Another stamp is that of a successor which the program has dropped again. An update takes the name back.
                    hasCopy: copy !== undefined && !hasOtherStamp(copy, olds),
                };
            };
            const { drift, hasCopy } = await on(run, olds.cluster, 0, look).catch((error: unknown) => ({
                drift: `cannot be read: ${messageOf(error)}`,
                hasCopy: false,
            }));
            if (drift) run.log("warning", `The ${titleOf(kind, olds.name)} ${drift}.`, olds.ownUrn);
            return { changes: drift !== undefined || !hasCopy };
        },

        create: async (inputs, run) => ({
            id: inputs.name,
            state: await bringAbout("create", undefined, inputs, run),
        }),
        update: (_id, olds, news, run) => bringAbout("update", olds, news, run),

        async delete(_id, state, run) {
            const { cluster, name } = state;
            const title = titleOf(kind, name);
            const { declaredTitles, labels } = run.cluster(cluster.identity);
            // This covers a successor that is yet to be created, and one that an earlier release created with no stamp.
            const isDeclared = declaredTitles.has(title);
            const verb = isDeclared ? "hand on" : "delete";
            const hasSuccessor = await change(run, verb, state, async (_access, copies) => {
                const copy = await readCopy(copies, name);
                if (!copy) return isDeclared;
                if (!isDeclared) {
                    if (!hasOtherStamp(copy, state)) return false;
                    // A killed create leaves a stamp and no resource. Only the program can tell that from a successor.
                    if (!labels) throw new Final("another resource may have taken it over. Leave out `--target`");
                    if (hasLeft(copy.declaredAs ?? title, labels)) return false;
                }
                // The successor may not know whether this stack made it.
                const declaredAs = copy.declaredAs;
                await copies.put(copyOf({ ...state, declaredAs }, { ...copy, found: state.found }));
                return true;
            });
            if (!hasSuccessor) await retire(state, run);
            else if (!isDeclared)
                run.log("info", `The ${title} stays: another resource of this stack has taken it over.`);
        },

        retire,
    };
}

function hasOtherStamp(copy: Undo<unknown> | undefined, { stamp }: Undo<unknown>): boolean {
    return copy?.stamp !== undefined && copy.stamp !== stamp;
}

type Use<Result> = (access: Access, copies: Copies) => Promise<Result>;

function on<Result>(run: Run, route: ClusterRoute, deadlineMs: number, use: Use<Result>): Promise<Result> {
    return onVoter(run, route, deadlineMs, (voter, copies) => use(voter.access, copies));
}
