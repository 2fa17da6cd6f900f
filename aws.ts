import { requirePeer } from "./components/peers";

// In CommonJS this runs before the lines below load the peer.
requirePeer("aws", "@pulumi/aws");

export type { AccessArgs, Ec2Args, EndpointArgs, SshRouteArgs, VolumeArgs } from "./components/platforms/ec2/args";
export { ec2 } from "./components/platforms/ec2/platform";
