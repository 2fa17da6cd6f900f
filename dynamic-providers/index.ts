// The entry point that the shim in a stack's state loads.
import { HookHost, type HostedHooks } from "./host/hook-host";

let shared: HookHost | undefined;

/** Stored shims call this function by name. */
export function host(format: number, kind: string): HostedHooks {
    return (shared ??= new HookHost()).hooksOf(kind, format);
}
