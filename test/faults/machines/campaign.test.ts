import { describeCampaign } from "../campaign";
import { REMOTE_ACTIONS } from "../points";
import { MachineBed } from "./bed";
import { MACHINE_FAULTS } from "./faults";

describeCampaign("machines", {
    script: "test:faults:vms",
    createBed: MachineBed.create,
    actions: REMOTE_ACTIONS,
    faults: MACHINE_FAULTS,
    laps: 1,
});
