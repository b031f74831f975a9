// The row of totals, each with its course since the page was opened.

import { get } from "./api.js";
import { byId, el, named, show } from "./dom.js";
import { amountOf, count, counted, duration, outOf, resourceName, resourcesOf } from "./format.js";

const RESOURCE_TILES = 3;
const SAMPLES = 30;

let courses = new Map();

/** The latest totals, for the other panels. */
export let totals = null;

export async function overview() {
  const fresh = await get("overview");
  return () => {
    if (fresh.partition !== totals?.partition) courses = new Map();
    totals = fresh;
    document.title = `yk · ${totals.partition}`;
    show(byId("partition"), totals.partitions.map((name) => el("option", { value: name }, name)));
    byId("partition").value = totals.partition;
    show(byId("overview"), resourcesOf(totals.capacity).slice(0, RESOURCE_TILES).map(resourceTile), countTiles());
  };
}

function resourceTile(resource) {
  const used = (amountOf(totals.allocated, resource) ?? 0) + (amountOf(totals.foreign, resource) ?? 0);
  const share = used / totals.capacity[resource];
  const note = outOf(resource, used, totals.capacity[resource]);
  const label = [named(resourceName(resource)), " in use"];
  return tile(`resource ${resource}`, label, `${Math.round(100 * share)}%`, note, share, 1);
}

function countTiles() {
  const { nodes, allocations, waiting_asks: waiting, oldest_waiting_ns: oldest } = totals;
  const nodeNote = `${count(totals.drained_nodes)} drained · ${counted(totals.reservations, "reservation")}`;
  const runningNote = `in ${counted(totals.applications.Running ?? 0, "running application")}`;
  const waitingNote = waiting ? `the oldest for ${duration(totals.time_ns - oldest)}` : "nothing waits";
  return [
    tile("nodes", "Nodes", count(nodes), nodeNote, nodes - totals.drained_nodes),
    tile("allocations", "Allocations", count(allocations), runningNote, allocations),
    tile("waiting", "Waiting asks", count(waiting), waitingNote, waiting),
  ];
}

function tile(id, label, value, note, sample, top = 0) {
  const course = [...(courses.get(id) ?? []), sample].slice(-SAMPLES);
  courses.set(id, course);
  const highest = Math.max(top, ...course) || 1;
  const bars = course.map((each) => el("i", { style: `height: ${(100 * each) / highest}%` }));
  return el("div.card.tile", { "data-id": id },
    el("span.label", null, label),
    el("strong", null, value),
    el("span.course", { "aria-hidden": true }, bars),
    el("span.note", null, note),
  );
}
