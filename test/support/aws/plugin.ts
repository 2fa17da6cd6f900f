// A stand-in for Pulumi's AWS plugin, which the engine attaches to.
import * as grpc from "@grpc/grpc-js";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as rpc from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import type { Cleanup } from "../system/scratch";
import type { Cloud, Properties } from "./cloud";
import { differences } from "./differences";

const kindOf = (urn: string) => urn.split("::")[2].split(":").at(-1)!;
const json = (struct?: Struct) => (struct?.toJavaScript() ?? {}) as Properties;
const struct = (value: Properties) => Struct.fromJavaScript(JSON.parse(JSON.stringify(value)));

function diff(request: rpc.DiffRequest) {
    const found = differences({
        kind: kindOf(request.getUrn()),
        olds: json(request.getOlds()),
        oldInputs: json(request.getOldInputs()),
        news: json(request.getNews()),
        ignoreChanges: request.getIgnorechangesList(),
    });
    const keysOf = (some: typeof found) => [...new Set(some.map(({ key }) => key))];
    const response = new rpc.DiffResponse()
        .setHasdetaileddiff(true)
        .setDiffsList(keysOf(found))
        .setReplacesList(keysOf(found.filter(({ replaces }) => replaces)));
    for (const { path, replaces } of found) {
        const kind = replaces ? rpc.PropertyDiff.Kind.UPDATE_REPLACE : rpc.PropertyDiff.Kind.UPDATE;
        response.getDetaileddiffMap().set(path, new rpc.PropertyDiff().setKind(kind));
    }
    return response.setChanges(
        response.getDiffsList().length > 0
            ? rpc.DiffResponse.DiffChanges.DIFF_SOME
            : rpc.DiffResponse.DiffChanges.DIFF_NONE,
    );
}

/** Returns the value for PULUMI_DEBUG_PROVIDERS. */
export async function servePlugin(context: Cleanup, cloud: Cloud) {
    const methods = {
        attach: () => new Empty(),
        cancel: () => new Empty(),
        getPluginInfo: () => new PluginInfo().setVersion("7.48.0"),
        checkConfig: (request: rpc.CheckRequest) => new rpc.CheckResponse().setInputs(request.getNews()),
        configure: () => new rpc.ConfigureResponse().setSupportspreview(true),
        invoke: (request: rpc.InvokeRequest) =>
            new rpc.InvokeResponse().setReturn(
                struct(cloud.lookUp(request.getTok().split(":").at(-1)!, json(request.getArgs()))),
            ),
        check: (request: rpc.CheckRequest) => new rpc.CheckResponse().setInputs(request.getNews()),
        diff,
        async create(request: rpc.CreateRequest) {
            if (request.getPreview()) return new rpc.CreateResponse().setProperties(request.getProperties());
            const made = await cloud.create(kindOf(request.getUrn()), json(request.getProperties()));
            return new rpc.CreateResponse().setId(made.id).setProperties(struct(made));
        },
        async update(request: rpc.UpdateRequest) {
            const news = json(request.getNews());
            for (const key of request.getIgnorechangesList()) delete news[key];
            const state = request.getPreview()
                ? { ...json(request.getOlds()), ...news }
                : await cloud.update(request.getId(), news);
            return new rpc.UpdateResponse().setProperties(struct(state));
        },
        read(request: rpc.ReadRequest) {
            const state = cloud.read(request.getId());
            return state
                ? new rpc.ReadResponse()
                      .setId(request.getId())
                      .setProperties(struct(state))
                      .setInputs(request.getInputs())
                : new rpc.ReadResponse();
        },
        delete: async (request: rpc.DeleteRequest) => (await cloud.delete(request.getId()), new Empty()),
    };
    const handlers = Object.entries(methods).map(([name, method]) => [
        name,
        (call: { request: never }, reply: grpc.sendUnaryData<unknown>) =>
            void (async () => method(call.request))().then((response) => reply(null, response), reply),
    ]);
    const server = new grpc.Server();
    server.addService(ResourceProviderService, Object.fromEntries(handlers));
    const port = await new Promise((resolve, reject) =>
        server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, bound) =>
            error ? reject(error) : resolve(bound),
        ),
    );
    context.onTestFinished(() => server.forceShutdown());
    return `aws:${port}`;
}
