import { LOGIN_VARIABLES } from "../../../drivers/aws-environment";

/** By each setting of the AWS provider, the variable that passes it to the AWS CLI and SDK. */
export const AWS_LOGIN_FIELDS = {
    profile: "AWS_PROFILE",
    accessKey: "AWS_ACCESS_KEY_ID",
    secretKey: "AWS_SECRET_ACCESS_KEY",
    token: "AWS_SESSION_TOKEN",
    customCaBundle: "AWS_CA_BUNDLE",
    ...LOGIN_VARIABLES,
};
