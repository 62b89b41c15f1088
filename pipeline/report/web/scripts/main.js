// Starts each part of the page. They are redrawn in this order.

import { startAttention } from "report/attention.js";
import { startExports } from "report/exports.js";
import { startFinder } from "report/finder.js";
import { startLegends } from "report/legends.js";
import { startPickers } from "report/picker.js";
import { measureBar } from "report/place.js";
import { startSteps } from "report/steps.js";
import { startSwitches } from "report/switches.js";
import { startTheme } from "report/theme.js";
import { startView } from "report/view.js";

startTheme();
startSwitches();
startPickers();
startAttention();
startSteps();
startFinder();
startLegends();
startExports();
measureBar();
startView();
