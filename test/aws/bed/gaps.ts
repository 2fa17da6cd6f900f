// Where moto differs from AWS. A call is recorded as it was sent, before any of this applies.
import type { Call } from "./calls";
import type { Params } from "./moto";

/** The parameters that moto needs beside the call's own. */
export function additionsTo({ action, params }: Call): Params {
    if (action !== "RunInstances") return {};
    // moto reads back only the groups that are given outside the interface.
    const groups = Object.entries(params).flatMap(([name, id]) =>
        name.startsWith("NetworkInterface.1.SecurityGroupId.") ? [[name.replace("NetworkInterface.1.", ""), id]] : [],
    );
    return {
        ...Object.fromEntries(groups),
        // AWS takes these two from the image.
        "BlockDeviceMapping.1.Ebs.VolumeSize": "8",
    };
}

/** The answer to a call that moto lacks. Both tunnels lead back to the relay. */
export function answerTo({ action, params }: Call, relayUrl: string): string | undefined {
    if (["StartSession", "ResumeSession", "TerminateSession"].includes(action)) {
        const SessionId = params.SessionId ?? `test-${params.Target}`;
        const StreamUrl = `${relayUrl.replace("http", "ws")}/v1/data-channel/${SessionId}`;
        return JSON.stringify({ SessionId, StreamUrl, TokenValue: "made-up" });
    }
    if (action !== "DescribeInstanceConnectEndpoints") return undefined;
    const endpoint =
        "<instanceConnectEndpointId>eice-01</instanceConnectEndpointId><dnsName>localhost</dnsName>" +
        "<state>create-complete</state><subnetId>subnet-01</subnetId><availabilityZone>none</availabilityZone>";
    return `<Response><instanceConnectEndpointSet><item>${endpoint}</item></instanceConnectEndpointSet></Response>`;
}
