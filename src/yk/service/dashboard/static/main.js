// Starts the page, and connects the filters to the panels.

import "./theme.js";
import "./dryrun.js";
import { applications } from "./applications.js";
import { details } from "./details.js";
import { byId, el, named, onAction, show } from "./dom.js";
import { events } from "./events.js";
import { heatMap } from "./heatmap.js";
import { overview } from "./overview.js";
import { refresh, startPolling } from "./poll.js";
import { queues } from "./queues.js";
import { filters, onFilters, setFilters } from "./state.js";
import { waiting } from "./waiting.js";

const TYPING_PAUSE_MS = 200;
const search = byId("search");
let typing;

function showFilters() {
  if (search.value !== filters.search) search.value = filters.search;
  const buttons = ["partition", "queue", "app"].filter((field) => filters[field]).map((field) =>
    el("button.filter", { "data-action": "unfilter", "data-id": field, title: "Remove this filter" },
      `${field}: `, named(filters[field]), " ✕"));
  show(byId("filters"), buttons);
}

onAction("queue", ({ queue }) => setFilters({ queue: queue === filters.queue ? "" : queue, app: "" }));
onAction("app", ({ app }) => {
  setFilters({ app });
  byId("waiting").scrollIntoView({ block: "nearest" });
});
onAction("unfilter", ({ id: field }) => setFilters({ [field]: "" }));
byId("partition").addEventListener("change", ({ target }) => {
  setFilters({ partition: target.value, queue: "", app: "" });
});
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => setFilters({ search: search.value }, { replace: true }), TYPING_PAUSE_MS);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select, dialog *")) return;
  event.preventDefault();
  search.focus();
});

onFilters(showFilters);
onFilters(refresh);
showFilters();
startPolling([overview, queues, heatMap, waiting, events, applications, details]);
