import { createServer } from "node:http";
import type { Cleanup } from "../system/scratch";
import { listen } from "../clients/listen";

const ROLES = "/latest/meta-data/iam/security-credentials/";

/** Hands out these keys as EC2's metadata service and as a pod identity's agent do. Returns its URL. */
export async function startLogins(
    context: Cleanup,
    keys: Record<"accessKeyId" | "secretAccessKey", string>,
    host = "127.0.0.1",
) {
    const login = {
        AccessKeyId: keys.accessKeyId,
        SecretAccessKey: keys.secretAccessKey,
        Token: "",
        Expiration: "2099-01-01T00:00:00Z",
    };
    const server = createServer(({ url }, response) =>
        response.end(url!.endsWith("/token") ? "token" : url === ROLES ? "role" : JSON.stringify(login)),
    );
    return `http://${host}:${await listen(context, server, host)}`;
}
