// The dialog about one ask, node or application. It is refreshed with the rest of the page.

import { Refusal, get } from "./api.js";
import { byId, el, empty, link, named, onAction, show, table } from "./dom.js";
import { amountOf, amounts, count, outOf, resourcesOf, sentence } from "./format.js";
import { totals } from "./overview.js";
import { refresh } from "./poll.js";
import { chip, findings, nodeLink, section, victimList } from "./reasons.js";

const ALLOCATIONS_SHOWN = 50;

const dialog = byId("details");
let load = null; // an async function that gives the dialog's content

export async function details() {
  if (!dialog.open) return null;
  const content = await load().catch((error) => {
    if (error instanceof Refusal) return empty(`${sentence(error.message)}.`);
    throw error;
  });
  return () => show(byId("details-body"), content);
}

function open(title, loader) {
  load = loader;
  show(byId("details-title"), title);
  show(byId("details-body"), empty("Loading"));
  if (!dialog.open) dialog.showModal();
  refresh();
}

export const openNode = (name) => open(["Node ", named(name)], () => aboutNode(name));

onAction("node", ({ node }) => openNode(node));
onAction("explain", ({ app, key, name }) => open([named(name), " of ", named(app)], () => aboutAsk(app, key)));
onAction("application", ({ app }) => open(["Application ", named(app)], () => aboutApplication(app)));
onAction("close", (_, button) => button.closest("dialog").close());

async function aboutAsk(app, key) {
  const why = await get("explain", { app, key });
  if (!why.obstacles.length) return el("p", null, chip(why.state, "good"), " ", named(why.sentence));
  const { preemption, reserved_node: reserved } = why;
  return [
    findings(why, totals.time_ns),
    reserved && section("Reservation", el("p", null, "It has reserved ", nodeLink(reserved), ".")),
    preemption &&
      section("Preemption", el("p", null, `${sentence(preemption.message)}.`), victimList(preemption.victims)),
  ];
}

async function aboutNode(name) {
  const [{ items: [node] }, running] = await Promise.all([
    get("nodes", { name }),
    get("allocations", { node: name, limit: ALLOCATIONS_SHOWN }),
  ]);
  if (!node) return empty("The node has been removed.");
  const usage = resourcesOf(node.capacity).map((resource) => {
    const used = node.capacity[resource] - (amountOf(node.free, resource) ?? 0);
    const width = `width: ${100 * Math.min(used / node.capacity[resource], 1)}%`;
    return el("div.usage", null,
      named(resource),
      el("span.bar", null, el("i.within", { style: width })),
      el("span.figure", null, outOf(resource, used, node.capacity[resource])),
    );
  });
  return [
    el("p.chips", null,
      node.drained && chip("drained", "bad"),
      node.reservations > 0 && chip("reserved", "warn"),
      Object.entries(node.labels).map(([label, value]) => chip(named(`${label}=${value}`), "plain")),
    ),
    section("In use", usage),
    allocationList(running, "Application", (ask) => (ask.app === null ? "another scheduler's" : named(ask.app))),
  ];
}

async function aboutApplication(app) {
  const [waiting, running] = await Promise.all([
    get("pending", { app, grouped: true, limit: 5 }),
    get("allocations", { app, limit: ALLOCATIONS_SHOWN }),
  ]);
  const reasons = waiting.items.map(({ key, name, count: alike, why }) =>
    el("li", null,
      link("explain", { app, key, name }, named(name)), alike > 1 && ` and ${count(alike - 1)} alike`, ": ",
      named(why?.obstacles[0]?.message ?? "nothing is in its way"),
    ));
  return [
    reasons.length > 0 && section("Waiting", el("ul", null, reasons)),
    allocationList(running, "Node", (ask) => nodeLink(ask.node)),
  ];
}

function allocationList({ items, total }, heading, describe) {
  const rows = items.map((ask) =>
    el("tr", { "data-id": JSON.stringify([ask.app, ask.key]) },
      el("td.name", { title: ask.key }, named(ask.name), " ",
        ask.placeholder && chip("placeholder", "order"), ask.state === "Releasing" && chip("releasing", "bad")),
      el("td.name", null, describe(ask)),
      el("td", null, amounts(ask.resources)),
    ));
  return section("Allocations",
    total ? table(["Key", heading, "Size"], rows) : el("p.quiet", null, "None."),
    total > rows.length && el("p.quiet", null, `and ${count(total - rows.length)} more`),
  );
}
