export type { AccessArgs, Ec2Args, EndpointArgs, SshRouteArgs, VolumeArgs } from "./components/ec2/args";
export { ec2 } from "./components/ec2/platform";
