// A small bar chart, with the same figures as text for those who cannot see it.

import { h } from "./view.js";
import { day } from "./words.js";

const [WIDTH, HEIGHT, TOP, BOTTOM] = [400, 150, 20, 22];

/** @typedef {{at: string, value: number | null}} Point */

/**
 * @param {string} title
 * @param {Point[]} points
 * @param {(value: number) => string} format
 */
export function barChart(title, points, format) {
  const highest = Math.max(1, ...points.map((point) => point.value ?? 0));
  const step = WIDTH / points.length;
  const floor = HEIGHT - BOTTOM;
  /** @type {(point: Point, index: number) => Child} */
  const bar = ({ at, value }, index) => {
    const height = value ? Math.max(2, (value / highest) * (floor - TOP)) : 0;
    const x = (index + 0.5) * step;
    return [
      h("rect", { x: x - step * 0.3, y: floor - height, width: step * 0.6, height, rx: 3 }),
      value !== null && h("text", { x, y: floor - height - 6, class: value ? "value" : "value zero" }, format(value)),
      h("text", { x, y: HEIGHT - 5 }, day(at)),
    ];
  };
  const described = points.flatMap(({ at, value }) => (value === null ? [] : `${day(at)}: ${format(value)}`));
  return h("figure", { class: "card plot" },
    h("figcaption", {}, title),
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": [title, ...described].join("; ") },
      h("line", { x1: 0, x2: WIDTH, y1: floor, y2: floor }),
      points.map(bar)));
}
