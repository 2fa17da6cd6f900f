// The driver creates a record for each member. This resource removes any that remain when the name is deleted.
import { Aws } from "../../drivers/ec2/api";
import { changeRecords, recordsOf, type DnsName } from "../../drivers/ec2/listing";
import type { Hooks } from "../host/hooks";
import { changed } from "../../spec/unknown";

export type DnsNameState = DnsName & { environment: Record<string, string> };

export const dnsName: Hooks<DnsNameState, DnsNameState> = {
    diff(_id, olds, news) {
        const replaces = changed(olds, news, ["zoneId", "name", "owner"]);
        return { changes: replaces.length > 0 || changed(olds, news, ["environment"]).length > 0, replaces };
    },
    async create(inputs, { connections }) {
        // Shows a wrong zone or a missing permission before any member depends on it.
        await recordsOf(new Aws(connections, inputs.environment), inputs);
        return { id: inputs.name, state: inputs };
    },
    update: (_id, _olds, news) => news,
    async delete(_id, state, { connections }) {
        const aws = new Aws(connections, state.environment);
        const records = await recordsOf(aws, state);
        if (records.length > 0) await changeRecords(aws, state.zoneId, "DELETE", records);
    },
};
