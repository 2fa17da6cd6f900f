import { describeCampaign } from "./campaign";
import { FAULTS } from "./faults";
import { PulumiOperator } from "./operators/pulumi";
import { PACKAGE_ACTIONS } from "./points";

describeCampaign("the plugin", {
    command: "test:faults -- plugin",
    createOperator: PulumiOperator.throughPlugin,
    actions: PACKAGE_ACTIONS,
    faults: FAULTS,
    seeds: "1000-1049",
});
