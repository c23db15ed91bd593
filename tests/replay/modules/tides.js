import { table } from "table";
import { metres } from "units/length.js";

const place = document.getElementById("tides");
const tides = await (await fetch("/data/tides.json")).json();
place.append(table(tides.map(([time, height]) => [time, metres(height)])));

const { chart } = await import("./lib/chart.js");
place.append(chart());

const worker = new Worker("/lib/mean.js");
worker.onmessage = ({ data }) => place.append(`Mean height: ${metres(data)}`);
worker.postMessage(tides.map(([, height]) => height));
