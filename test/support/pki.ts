import { createAuthority } from "../../etcd/pki/certificates";
import { FIRST_AUTHORITY, type Pki } from "../../etcd/pki/pki";

export async function createPki(): Promise<Pki> {
    return { authorities: [await createAuthority(FIRST_AUTHORITY)] };
}
