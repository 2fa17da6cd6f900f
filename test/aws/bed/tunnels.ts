// The calls that lead to a tunnel, which moto lacks.
import type { Call } from "./calls";

/** Both tunnels lead back to the relay. */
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
