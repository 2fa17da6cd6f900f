// A proxy's node. It does not depend on Membership, so it is checked in time to pass Membership the node's login.
import { Diagnosis } from "../../base/diagnosis";
import type { NodeSpec } from "../../spec/node-spec";
import { changed, known } from "../../spec/unknown";
import { eraseNode, hasSuccessor, prepareNode, type NodeInputs } from "../cluster/node-driver";
import type { Hooks } from "../host/hooks";
import { forceDelete } from "../words/overrides";

export interface ProxyNodeInputs extends NodeInputs {
    setUrn: string;
}

export const proxyNode: Hooks<ProxyNodeInputs, ProxyNodeInputs> = {
    check(olds, news, run) {
        const [node, credentials] = [known<NodeSpec>(news.node), known(news.credentials)];
        const earlier = run.proxySets.get(news.setUrn)?.credentials;
        run.proxySets.set(news.setUrn, { credentials: { ...earlier, ...credentials }, isServing: false });
        if (olds.node) run.proxyCredentials.set(olds.node.id, { ...olds.credentials, ...credentials });
        if (!node) return news;
        const twin = run.proxyNodes.get(node.id);
        if (twin && twin.name !== node.name) {
            throw new Error(
                `The proxies ${twin.name} and ${node.name} would both listen at ${node.clientUrl}. Pass other \`ports\` to the platform of one of them.`,
            );
        }
        run.proxyNodes.set(node.id, node);
        if (credentials) run.proxyCredentials.set(node.id, credentials);
        return news;
    },

    diff(_id, olds, news) {
        if (known<NodeSpec>(news.node)?.id !== olds.node.id) return { changes: true, replaces: ["node"] };
        return { changes: changed(olds, news, ["node", "version", "identity", "credentials", "setUrn"]).length > 0 };
    },

    async create(inputs, run) {
        await prepareNode(inputs, run);
        return { id: inputs.node.name, state: inputs };
    },

    async update(_id, _olds, news, run) {
        await prepareNode(news, run);
        return news;
    },

    async delete(_id, stored, run) {
        const { node } = stored;
        if (hasSuccessor(node, run.proxyNodes)) return;
        const set = run.proxySets.get(stored.setUrn);
        if (set && !set.isServing && !run.forceDeleted.includes(node.name)) {
            throw new Diagnosis(
                "proxy-still-needed",
                `Refusing to delete the proxy ${node.name}: this run has not seen the remaining proxies serve clients. Run ` +
                    `\`pulumi up\` with no \`--target\`. To delete it anyway, set ${forceDelete(node.name)}.`,
            );
        }
        await eraseNode({ ...stored, credentials: { ...stored.credentials, ...set?.credentials } }, run);
    },
};
