// The node heat map: a square for each node, on one canvas, so that thousands cost no more than a few.

import { get } from "./api.js";
import { openNode } from "./details.js";
import { byId, el, named, show } from "./dom.js";
import { count, counted, resourceName, resourcesOf } from "./format.js";

const LARGEST_CELL = 44;
const SMALLEST_CELL = 3;

const canvas = byId("heat-map");
let map = { names: [], used_percent: {}, drained: new Set(), reserved: new Set() };
let loads = []; // for each node, the percentage that colours it
let order = []; // for each square, its node
let grid = { cell: 1, columns: 1 };
let cursor = -1; // a square

export async function heatMap() {
  const fresh = await get("heatmap");
  return () => {
    map = { ...fresh, drained: new Set(fresh.drained), reserved: new Set(fresh.reserved) };
    const options = resourcesOf(map.used_percent).map((resource) =>
      el("option", { value: resource, "data-id": resource }, resourceName(resource)));
    show(byId("node-resource"), el("option", { value: "" }, "fullest resource"), options);
    arrange();
  };
}

function arrange() {
  const resource = byId("node-resource").value;
  const columns = resource ? [map.used_percent[resource]] : Object.values(map.used_percent);
  loads = map.names.map((_, node) => columns.reduce((most, column) => Math.max(most, column[node]), -1));
  const search = byId("node-search").value.toLowerCase();
  order = [...map.names.keys()].filter((node) => map.names[node].toLowerCase().includes(search));
  if (byId("node-order").value === "load") order.sort((a, b) => loads[b] - loads[a]);
  cursor = Math.min(cursor, order.length - 1);
  draw();
}

function fit(width, height, squares) {
  let cell = LARGEST_CELL;
  while (cell > SMALLEST_CELL && Math.floor(width / cell) * Math.floor(height / cell) < squares) cell -= 1;
  return { cell, columns: Math.max(Math.floor(width / cell), 1) };
}

// The legend's own colours, so that the two always agree and follow the theme.
function palette() {
  const swatches = [...byId("heat-legend").querySelectorAll("i")];
  return Object.fromEntries(swatches.map((swatch) => [swatch.className, getComputedStyle(swatch).backgroundColor]));
}

function shade(node) {
  const load = loads[node];
  if (map.drained.has(node)) return "drained";
  if (load < 0) return "absent";
  return load > 100 ? "overfilled" : `heat${load === 100 ? 6 : Math.ceil(load / 20)}`;
}

function draw() {
  const { clientWidth, clientHeight } = byId("heat");
  const { cell, columns } = (grid = fit(clientWidth, clientHeight, order.length));
  const [width, height] = [columns * cell, Math.max(Math.ceil(order.length / columns), 1) * cell];
  canvas.style.cssText = `width: ${width}px; height: ${height}px`;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const colours = palette();
  const side = cell - (cell >= 12 ? 2 : 1);
  const corner = (square) => [(square % columns) * cell, Math.floor(square / columns) * cell];

  order.forEach((node, square) => {
    const [x, y] = corner(square);
    pen.fillStyle = colours[shade(node)];
    pen.fillRect(x, y, side, side);
    // Marks as well as colours, for those who cannot tell the colours apart.
    if (map.drained.has(node)) pen.clearRect(x + side / 4, y + side / 2 - 1, side / 2, 2);
    if (map.reserved.has(node)) {
      pen.fillStyle = colours.reserved;
      pen.beginPath();
      pen.arc(x + side / 2, y + side / 2, Math.max(side / 4, Math.min(side / 2, 3)), 0, 2 * Math.PI);
      pen.fill();
    }
  });
  if (cursor >= 0) {
    pen.strokeStyle = getComputedStyle(canvas).color;
    pen.lineWidth = 2;
    pen.strokeRect(...corner(cursor), side, side);
  }
  show(byId("heat-readout"), cursor >= 0 ? describe(order[cursor]) : summary());
}

function describe(node) {
  const percents = resourcesOf(map.used_percent)
    .filter((resource) => map.used_percent[resource][node] >= 0)
    .map((resource) => `${resourceName(resource)} ${map.used_percent[resource][node]}%`);
  const marks = [map.drained.has(node) && "drained", map.reserved.has(node) && "reserved"].filter(Boolean);
  return [el("b", null, named(map.names[node])), ` ${[...percents, ...marks].join(" · ")}`];
}

function summary() {
  if (!order.length) return map.names.length ? "No node matches." : "No nodes have been added.";
  const having = (test) => count(order.filter((node) => test(loads[node])).length);
  return `${counted(order.length, "node")}: ${having((load) => load >= 100)} full, ${having((load) => !load)} idle`;
}

function moveTo(square) {
  if (square === cursor) return;
  cursor = square;
  draw();
}

function squareAt({ offsetX, offsetY }) {
  const square = Math.floor(offsetY / grid.cell) * grid.columns + Math.floor(offsetX / grid.cell);
  return square >= 0 && square < order.length ? square : -1;
}

function open(square) {
  if (square >= 0) openNode(map.names[order[square]]);
}

canvas.addEventListener("pointermove", (event) => moveTo(squareAt(event)));
canvas.addEventListener("pointerleave", () => moveTo(-1));
canvas.addEventListener("click", (event) => open(squareAt(event)));
canvas.addEventListener("keydown", (event) => {
  const { columns } = grid;
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -Infinity, End: Infinity };
  if (event.key === "Enter") {
    open(cursor);
  } else if (event.key in steps) {
    const step = steps[event.key];
    moveTo(Math.min(Math.max(cursor < 0 && event.key !== "End" ? 0 : cursor + step, 0), order.length - 1));
    byId("heat-spoken").textContent = byId("heat-readout").textContent;
  } else return;
  event.preventDefault();
});
for (const id of ["node-search", "node-resource", "node-order"]) byId(id).addEventListener("input", arrange);
new ResizeObserver(draw).observe(byId("heat"));
document.addEventListener("themechange", draw);
