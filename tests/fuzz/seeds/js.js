/* global importScripts */
import a from "./a.js"; /* c */ export * from '../b\u002ejs'; // d
if (a) /['/]/.test(`${import("./c.js")} e`); new URL("w.js", import.meta.url); importScripts("f", "g");
setTimeout("location.href = '/h'", 1 / 2); window.open('/i'); top.location.replace(`/j`)
