export type { AccessArgs, Ec2Args, EndpointArgs, SshRouteArgs, VolumeArgs } from "./components/platforms/ec2/args";
export { ec2 } from "./components/platforms/ec2/platform";
