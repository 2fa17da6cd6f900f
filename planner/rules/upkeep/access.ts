import type { Rule } from "../../view";

export const switchAuth: Rule = ({ observed, desired }) =>
    desired.auth === undefined || observed.quorum?.auth === desired.auth ? undefined : { kind: "switch-auth" };

/** Turning auth on gives that user all rights, and with it whoever has its password. */
export const refuseOtherClientUser: Rule = ({ observed: { quorum }, desired }) => {
    if (!desired.auth || quorum?.auth !== false || !quorum.hasOtherClientUser) return undefined;
    const reason =
        '`auth` is true, and etcd has a user called "client" that this stack did not make. That name is for the ' +
        "cluster's `clientCert`, which gets all rights. Give its clients another user, and run `etcdctl user delete client`.";
    return { kind: "blocked", by: "auth", reason };
};
