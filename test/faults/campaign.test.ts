import { LocalStackBed } from "./bed/local";
import { describeCampaign } from "./campaign";
import { FAULTS } from "./faults";
import { PACKAGE_ACTIONS } from "./points";

describeCampaign("the package", {
    script: "test:faults",
    createBed: LocalStackBed.create,
    actions: PACKAGE_ACTIONS,
    faults: FAULTS,
    laps: 2,
});
