import { createAuthority } from "../../etcd/certificates";
import { FIRST_AUTHORITY, type Pki } from "../../etcd/pki";

export async function createPki(): Promise<Pki> {
    return { authorities: [await createAuthority(FIRST_AUTHORITY)] };
}
