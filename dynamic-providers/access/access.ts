// User and Role. Their `diff` looks at the live cluster, so a plain `up` undoes what was changed by hand.
import { randomUUID } from "node:crypto";
import type { KeyRange } from "../../etcd/client/access";
import { messageOf } from "../../base/errors";
import type { Permission } from "../../etcd/client/permission";
import { titleOf, type Copies, type Copy } from "../../reconciler/stored/copies";
import { rolesWithoutAuth } from "../cluster/choices";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { change } from "./change";
import { hasLeft } from "./declared";
import { awaitRoute, clusterLeftOut, lendRoute, requireRoute, type OfCluster } from "./lent-route";
import { revoke } from "./revoking";
import { onVoter, type ClusterRoute } from "../cluster/route";
import { changed, known, UNKNOWN } from "../../spec/unknown";
import { ROLE, USER, type Entity, type Undo } from "./entities";

export interface Common extends OfCluster {
    /** Identifies the cluster even in a preview, where `cluster` may be unknown. */
    pkiId: string;
    name: string;
    ownUrn: string;
    /** The Cluster has an `auth` argument. Only `check` gets this. */
    isAuthChosen?: boolean;
    declaredAs?: string;
    password?: string;
}

export interface UserInputs extends Common {
    roles: string[];
}

export interface RoleInputs extends Common {
    permissions: Permission[];
}

type Leaving<Rights> = Pick<Common, "name"> & Pick<Undo<Rights>, "found">;

export const user = hooksOf<UserInputs, string[]>(USER);
export const role = hooksOf<RoleInputs, KeyRange[]>(ROLE);

function hooksOf<Inputs extends Common, Rights>(
    entity: Entity<Inputs, Rights>,
): Hooks<Inputs, Inputs & Omit<Undo<Rights>, "hasPassword">> & {
    /** What `delete` does, for a user or role that is no longer in the state. */
    retire(route: ClusterRoute, state: Leaving<Rights>, run: Run): Promise<void>;
} {
    type State = Inputs & Omit<Undo<Rights>, "hasPassword">;
    const { kind } = entity;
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
        const action = `${verb} the ${titleOf(kind, news.name)}`;
        const route = requireRoute(run, news, action);
        const undo = await change(run, route, action, async (access, copies) => {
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
            await revoke(route, [{ kind, name: news.name, id: randomUUID(), unused: true }], run);
        return { ...news, found: undo.found, stamp };
    }

    async function retire(route: ClusterRoute, state: Leaving<Rights>, run: Run): Promise<void> {
        const { name } = state;
        const title = titleOf(kind, name);
        const { found, isAuthOn } = await change(run, route, `delete the ${title}`, async (access, copies) => {
            const { found: rights } = (await readCopy(copies, name)) ?? state;
            if (!rights) await entity.remove(access, name);
            else if (await entity.rightsOf(access, name)) await entity.putBack(access, name, rights);
            return { found: rights, isAuthOn: await access.isEnabled() };
        });
        if (found)
            run.log("info", `This stack did not make the ${title}, so it stays, with the rights that it had before.`);
        else await revoke(route, [{ kind, name, id: randomUUID(), ...(!isAuthOn && { unused: true }) }], run);
        await change(run, route, `delete the ${title}`, (_access, copies) => copies.delete(title));
    }

    return {
        check(_olds, news, run) {
            entity.check(news);
            const [cluster, name, urn] = [
                known<ClusterRoute | undefined>(news.cluster),
                known(news.name),
                known(news.ownUrn),
            ];
            // Membership makes the same check, but does not know of a User or Role that is declared late.
            const { isAuthOn } = run.cluster(cluster?.identity ?? { token: news.pkiId });
            if (news.isAuthChosen === false && isAuthOn === false) throw rolesWithoutAuth();
            if (cluster && name && urn) claimName(run.cluster(cluster.identity).declaredTitles, kind, name, urn);
            return { ...lendRoute(news, run), token: cluster?.identity.token ?? UNKNOWN, isAuthChosen: undefined };
        },

        async diff(_id, olds, news, run) {
            const replaces = changed<keyof Inputs & string>(olds, news, ["pkiId", "name"]);
            // `cluster` differs once, in state of an earlier release. The update then drops its keys from the state.
            const keys = [...replaces, ...entity.keys, "token", "cluster", "ownUrn", "declaredAs"] as const;
            if (changed<keyof Inputs & string>(olds, news, keys).length > 0) return { changes: true, replaces };
            const route = await awaitRoute(run, olds);
            // Only a refresh with `--target` has no route.
            if (!route || run.cannotSee(route.credentials)) return { changes: false };
            const { drift, hasCopy } = await onVoter(run, route, 0, async ({ access }, copies) => {
                const [isLive, copy] = [await entity.isLive(access, olds), await readCopy(copies, olds.name)];
                return {
                    drift: isLive ? undefined : "is missing, or is not as the program has it",
                    // A different stamp means that a successor took over this name and then left the program. An update
                    // writes our stamp again.
                    hasCopy: copy !== undefined && !hasOtherStamp(copy, olds),
                };
            }).catch((error: unknown) => ({ drift: `cannot be read: ${messageOf(error)}`, hasCopy: false }));
            if (drift) run.log("warning", `The ${titleOf(kind, olds.name)} ${drift}.`, olds.ownUrn);
            return { changes: drift !== undefined || !hasCopy };
        },

        // An id is never encrypted, and the name may be a secret.
        create: async (inputs, run) => ({ id: kind, state: await bringAbout("create", undefined, inputs, run) }),
        update: (_id, olds, news, run) => bringAbout("update", olds, news, run),

        async delete(_id, state, run) {
            const title = titleOf(kind, state.name);
            const route = requireRoute(run, state, `delete the ${title}`);
            const { declaredTitles, labels, route: ofMembership } = run.cluster(route.identity);
            // This covers a successor that is yet to be created, and one that an earlier release created with no stamp.
            const isDeclared = declaredTitles.has(title);
            const action = isDeclared ? `hand the ${title} over to its new resource` : `delete the ${title}`;
            const hasSuccessor = await change(run, route, action, async (_access, copies) => {
                const copy = await readCopy(copies, state.name);
                if (!copy) return isDeclared;
                if (!isDeclared) {
                    if (!hasOtherStamp(copy, state)) return false;
                    // A killed create leaves a stamp and no resource. Only the program can tell that from a successor.
                    if (!labels || (labels.isPartial && !ofMembership)) return undefined;
                    if (labels.isPartial ?? hasLeft(copy.declaredAs ?? title, labels)) return false;
                }
                // The successor may not know whether this stack made it.
                const declaredAs = copy.declaredAs;
                await copies.put(copyOf({ ...state, declaredAs }, { ...copy, found: state.found }));
                return true;
            });
            if (hasSuccessor === undefined) throw clusterLeftOut(action);
            if (!hasSuccessor) await retire(route, state, run);
            else if (!isDeclared)
                run.log("info", `The ${title} stays: another resource of this stack has taken it over.`);
        },

        retire,
    };
}

function hasOtherStamp(copy: Undo<unknown> | undefined, { stamp }: Undo<unknown>): boolean {
    return copy?.stamp !== undefined && copy.stamp !== stamp;
}

function claimName(owners: Map<string, string>, kind: "user" | "role", name: string, urn: string): void {
    const owner = owners.get(titleOf(kind, name)) ?? urn;
    if (owner !== urn)
        throw new Error(
            `\`name\` is "${name}", and ${owner} declares that ${kind} too. Pass another \`name\` to one of them.`,
        );
    owners.set(titleOf(kind, name), urn);
}
