// User and Role. Their `diff` looks at the live cluster, so a plain `up` undoes what was changed by hand.
import { isDeepStrictEqual } from "node:util";
import type { Access } from "../etcd/access";
import { messageOf } from "../etcd/errors";
import type { Permission } from "../etcd/permission";
import { parseTimeouts } from "../reconciler/timeouts";
import { checkRole, checkUser } from "./access-inputs";
import type { Hooks } from "./hooks";
import { onVoter, type ClusterRoute } from "./route";
import { memoryOf } from "./run-memory";
import { changed, known, type Previewed } from "./unknown";

interface Common {
    cluster: ClusterRoute;
    /** Tells one cluster from another, also in a preview that does not know the route. */
    pkiId: string;
    name: string;
    ownUrn: string;
}

export interface UserInputs extends Common {
    roles: string[];
    password?: string;
}

export interface RoleInputs extends Common {
    permissions: Permission[];
}

interface Entity<Inputs> {
    kind: "user" | "role";
    /** The inputs that are not common. */
    keys: (keyof Inputs & string)[];
    check(news: Previewed<Inputs>): void;
    isLive(access: Access, state: Inputs): Promise<boolean>;
    put(access: Access, news: Inputs, olds?: Inputs): Promise<void>;
    remove(access: Access, name: string): Promise<void>;
}

export const user = hooksOf<UserInputs>({
    kind: "user",
    keys: ["roles", "password"],
    check: checkUser,
    async isLive(access, { name, roles, password }) {
        const held = await access.rolesOf(name);
        if (!held || !isDeepStrictEqual(new Set(held), new Set(roles))) return false;
        return password === undefined || !(await access.refuses(name, password));
    },
    async put(access, { name, roles, password }, olds) {
        const isNewLogin = !olds || (olds.password === undefined) !== (password === undefined);
        await access.putUser(name, roles, password, isNewLogin);
        if (isNewLogin || password === undefined) return;
        if (password === olds.password && !(await access.refuses(name, password))) return;
        await access.changePassword(name, password);
        // It does nothing, in silence, to a user that was made again without one.
        if (await access.refuses(name, password)) await access.putUser(name, roles, password, true);
    },
    remove: (access, name) => access.deleteUser(name),
});

export const role = hooksOf<RoleInputs>({
    kind: "role",
    keys: ["permissions"],
    check: checkRole,
    isLive: (access, { name, permissions }) => access.hasExactly(name, permissions),
    put: (access, { name, permissions }) => access.putRole(name, permissions),
    remove: (access, name) => access.deleteRole(name),
});

function hooksOf<Inputs extends Common>(entity: Entity<Inputs>): Hooks<Inputs, Inputs> {
    const titleOf = (name: string): string => `${entity.kind} "${name}"`;
    const change = (verb: string, { cluster, name }: Common, use: (access: Access) => Promise<void>): Promise<void> =>
        on(cluster, parseTimeouts(cluster.timeouts).change, use).catch((error: unknown) => {
            throw new Error(`Could not ${verb} the ${titleOf(name)}: ${messageOf(error)}. Then run \`pulumi up\`.`);
        });

    return {
        check(_olds, news) {
            entity.check(news);
            const [cluster, name, urn] = [known<ClusterRoute>(news.cluster), known(news.name), known(news.ownUrn)];
            if (!cluster || !name || !urn) return news;
            const { claims } = memoryOf(cluster.identity);
            if ((claims.get(titleOf(name)) ?? urn) !== urn) {
                throw new Error(
                    `\`name\` is "${name}", as is that of ${claims.get(titleOf(name)) ?? ""}. Give each its own.`,
                );
            }
            claims.set(titleOf(name), urn);
            return news;
        },

        async diff(_id, olds, news, host) {
            const replaces = changed<keyof Inputs & string>(olds, news, ["pkiId", "name"]);
            if (
                changed<keyof Inputs & string>(olds, news, [...replaces, ...entity.keys, "cluster", "ownUrn"]).length >
                0
            )
                return { changes: true, replaces };
            const drift = await on(olds.cluster, 0, (access) => entity.isLive(access, olds)).then(
                (isLive) => (isLive ? undefined : "is missing, or is not as the program has it"),
                (error: unknown) => `cannot be read: ${messageOf(error)}`,
            );
            if (drift) host.log("warning", `The ${titleOf(olds.name)} ${drift}.`, olds.ownUrn);
            return { changes: drift !== undefined };
        },

        async create(inputs) {
            await change("create", inputs, (access) => entity.put(access, inputs));
            return { id: inputs.name, state: inputs };
        },

        async update(_id, olds, news) {
            await change("update", news, (access) => entity.put(access, news, olds));
            return news;
        },

        async delete(_id, state) {
            // A resource that was renamed or replaced has handed the name on.
            if (memoryOf(state.cluster.identity).claims.has(titleOf(state.name))) return;
            await change("delete", state, (access) => entity.remove(access, state.name));
        },
    };
}

function on<Result>(
    route: ClusterRoute,
    deadlineMs: number,
    use: (access: Access) => Promise<Result>,
): Promise<Result> {
    return onVoter(route, deadlineMs, (voter) => use(voter.access));
}
