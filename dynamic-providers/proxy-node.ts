// A proxy's place on its platform. It does not depend on Membership, which so can learn from it how to log in there.
import type { NodeSpec } from "../drivers/driver";
import { messageOf } from "../etcd/errors";
import { isOfAnotherCluster } from "../reconciler/proxies/instance";
import { giveUpWith, isGivenUp } from "./force-delete";
import type { Hooks } from "./hooks";
import { prepareNode, withDriver, type NodeInputs } from "./node-driver";
import { memoryOf } from "./run-memory";
import { changed, known } from "./unknown";

/** By id, those that the program declares, for any cluster. On a host, a new node can have the files of an old one. */
const declared = new Map<string, NodeSpec>();

export const proxyNode: Hooks<NodeInputs, NodeInputs> = {
    check(olds, news) {
        const [node, identity] = [known<NodeSpec>(news.node), olds.identity ?? known(news.identity)];
        if (!node) return news;
        const twin = declared.get(node.id);
        if (twin && twin.name !== node.name) {
            throw new Error(
                `The proxies ${twin.name} and ${node.name} would both listen at ${node.clientUrl}. Give one of them a platform with other \`ports\`.`,
            );
        }
        declared.set(node.id, node);
        if (identity) memoryOf(identity).proxyCredentials.set(node.id, known(news.credentials) ?? olds.credentials);
        return news;
    },

    diff(_id, olds, news) {
        if (known<NodeSpec>(news.node)?.id !== olds.node.id) return { changes: true, replaces: ["node"] };
        return { changes: changed(olds, news, ["node", "version", "identity", "credentials"]).length > 0 };
    },

    async create(inputs, host) {
        await prepareNode(inputs, host);
        return { id: inputs.node.name, state: inputs };
    },

    async update(_id, _olds, news, host) {
        await prepareNode(news, host);
        return news;
    },

    async delete(_id, stored, host) {
        const { node, identity } = stored;
        if (declared.has(node.id)) return;
        await withDriver(stored, async (driver) => {
            if (node.disposable || !isOfAnotherCluster(await driver.inspect(), identity)) await driver.erase();
        }).catch((error: unknown) => {
            const failure = `Could not erase the proxy ${node.name}: ${messageOf(error)}.`;
            if (!isGivenUp(node.name))
                throw new Error(`${failure} Fix that, or give it up with ${giveUpWith(node.name)}.`);
            host.log("warning", failure);
        });
    },
};
