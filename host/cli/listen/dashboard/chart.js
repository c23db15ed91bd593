// A line chart over time, in SVG.

import { clock } from "./format.js";

const MARGIN = { top: 16, right: 2, bottom: 18, left: 38 };
const SHORTEST_SPAN = 30_000;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.append(...children);
  return element;
}

/** @param {number} value */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {Element} svg
 * @param {[time: number, value: number][]} points
 * @param {[time: number, label: string][]} marks
 */
export function draw(svg, points, marks) {
  const { width, height } = svg.getBoundingClientRect();
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const start = points[0]?.[0] ?? Date.now();
  const end = Math.max(start + SHORTEST_SPAN, ...[...points, ...marks].map(([time]) => time));
  const ceiling = roundUp(Math.max(1, ...points.map(([, value]) => value)));
  const x = (/** @type {number} */ time) => left + ((right - left) * (time - start)) / (end - start);
  const y = (/** @type {number} */ value) => bottom - ((bottom - top) * value) / ceiling;

  const grid = [0, ceiling / 2, ceiling].flatMap((value) => [
    shape("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
    shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, compact.format(value)),
  ]);
  const curve = points.map(([time, value]) => `${x(time).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
  const shown = marks.filter(([time]) => time >= start);
  const swaps = shown.map(([time, label], index) => {
    const isCrowded = x(shown[index + 1]?.[0] ?? Infinity) - x(time) < 90;
    const anchor = x(time) > (left + right) / 2 ? "end" : "start";
    return shape(
      "g",
      { class: "swap" },
      shape("title", {}, `${clock(time)}: ${label}`),
      shape("line", { x1: x(time), x2: x(time), y1: top - 3, y2: bottom }),
      shape("text", { x: x(time), y: top - 6, "text-anchor": anchor }, isCrowded ? "" : label.split("@")[0]),
    );
  });
  svg.replaceChildren(
    ...grid,
    shape("polygon", { class: "area", points: `${left},${bottom} ${curve} ${x(points.at(-1)?.[0] ?? start)},${bottom}` }),
    shape("polyline", { class: "curve", points: curve }),
    ...swaps,
    shape("text", { x: left, y: height - 2 }, clock(start)),
    shape("text", { x: right, y: height - 2, "text-anchor": "end" }, clock(end)),
  );
}
