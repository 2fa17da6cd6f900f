import type { OwnCa } from "../etcd/pki/own-ca";

export interface Adoption {
    endpoints: string[];
    clusterId: string;
}

export interface AdoptOptions extends Adoption {
    ca?: OwnCa;
    peerCa?: OwnCa;
    retire: boolean;
}
