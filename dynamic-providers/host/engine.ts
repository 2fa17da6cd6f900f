// A dynamic provider cannot log and is not told of a cancel, so we call Pulumi's engine ourselves.
import { Client, credentials, Metadata, status } from "@grpc/grpc-js";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import type { Log } from "./run";

const CALL_DEADLINE_MS = 5000;
const WATCH_MS = 100;

export class Engine {
    private readonly gone = new AbortController();
    readonly signal: AbortSignal = this.gone.signal;
    private readonly client: Client | undefined;
    private sending: Promise<void> = Promise.resolve();

    constructor(argv: readonly string[]) {
        const address = argv.slice(2).findLast((argument) => /^[\w.]+:\d+$/.test(argument));
        this.client = address
            ? new Client(address, credentials.createInsecure(), { "grpc.enable_http_proxy": 0 })
            : undefined;
        if (this.client) this.watch();
    }

    readonly log: Log = (kind, message, urn = "") => {
        const request = new LogRequest();
        request.setSeverity(kind === "warning" ? LogSeverity.WARNING : LogSeverity.INFO);
        request.setMessage(message);
        request.setUrn(urn);
        request.setEphemeral(kind === "status");
        this.sending = this.sending.then(async () => {
            const code = await this.call("Log", request.serializeBinary());
            if (code !== status.OK && !this.signal.aborted) console.error(message);
        });
    };

    /** A hook waits for its lines to be sent, or the run could end before they arrive. */
    flush(): Promise<void> {
        return this.sending;
    }

    private watch(): void {
        const look = async (): Promise<void> => {
            // Any answer, a refusal too, shows that the engine is alive.
            const code = await this.call("GetRootResource", new Uint8Array());
            if (code === status.UNAVAILABLE) this.gone.abort(new Error("The Pulumi engine has gone."));
            else this.watch();
        };
        setTimeout(() => void look(), WATCH_MS).unref();
    }

    private call(method: string, request: Uint8Array): Promise<status> {
        const { client } = this;
        if (!client) return Promise.resolve(status.UNAVAILABLE);
        return new Promise((resolve) => {
            client.makeUnaryRequest(
                `/pulumirpc.Engine/${method}`,
                (bytes: Uint8Array) => Buffer.from(bytes),
                () => undefined,
                request,
                new Metadata(),
                { deadline: Date.now() + CALL_DEADLINE_MS },
                (error) => {
                    resolve(error?.code ?? status.OK);
                },
            );
        });
    }
}
