import type { Previewed } from "../../spec/unknown";

/** What a hook can ask of whatever hosts it. */
export interface Host {
    /** `status` replaces the resource's last status line; the others stay in the run's output. */
    log(kind: "status" | "info" | "warning", message: string, urn?: string): void;
    /** Aborted once the engine is gone. */
    signal: AbortSignal;
}

export interface Difference {
    changes: boolean;
    /** The inputs that force a replacement. */
    replaces?: string[];
}

type Eventually<Value> = Value | Promise<Value>;

/** One kind of resource, as functions from JSON to JSON. */
export interface Hooks<Inputs, State extends object> {
    /** `olds` are the last inputs. They are empty for a new resource, and under `--replace`. */
    check?(olds: Partial<Inputs>, news: Previewed<Inputs>, host: Host): Eventually<Previewed<Inputs>>;
    diff(id: string, olds: State, news: Previewed<Inputs>, host: Host): Eventually<Difference>;
    create(inputs: Inputs, host: Host): Eventually<{ id: string; state: State }>;
    update?(id: string, olds: State, news: Inputs, host: Host): Eventually<State>;
    read?(id: string, state: State, host: Host): Eventually<State>;
    delete?(id: string, state: State, host: Host): Eventually<void>;
}

/** A create that failed, and whose resource must stay in the state so that the next run resumes it. */
export class Unfinished extends Error {
    constructor(
        message: string,
        readonly id: string,
        readonly state: object,
    ) {
        super(message);
    }
}
