import type { Previewed } from "../../spec/unknown";
import type { Run } from "./run";

export interface Difference {
    changes: boolean;
    /** The inputs that force a replacement. */
    replaces?: string[];
}

type Eventually<Value> = Value | Promise<Value>;

/** One kind of resource, as functions from JSON to JSON. */
export interface Hooks<Inputs, State extends object> {
    /** `olds` are the last inputs. They are empty for a new resource, and under `--replace`. */
    check?(olds: Partial<Inputs>, news: Previewed<Inputs>, run: Run): Eventually<Previewed<Inputs>>;
    diff(id: string, olds: State, news: Previewed<Inputs>, run: Run): Eventually<Difference>;
    create(inputs: Inputs, run: Run): Eventually<{ id: string; state: State }>;
    update?(id: string, olds: State, news: Inputs, run: Run): Eventually<State>;
    read?(id: string, state: State, run: Run): Eventually<State>;
    delete?(id: string, state: State, run: Run): Eventually<void>;
}

/** A create or an update that failed. Pulumi stores `state` anyway, so that the next run tries again. */
export class Unfinished extends Error {
    constructor(
        message: string,
        readonly id: string,
        readonly state: object,
    ) {
        super(message);
    }
}
