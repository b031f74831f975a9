// The feed of events, newest first.

import { get } from "./api.js";
import { byId, el, named, show } from "./dom.js";
import { count, timeOfDay } from "./format.js";
import { refresh } from "./poll.js";
import { filters } from "./state.js";

const SHOWN = 40;
const FETCHED_FOR_FOLDING = 300;

// Words and a colour for YuniKorn's codes: by "change detail" or "detail".
const WORDING = {
  APP_NEW: ["submitted"],
  APP_ACCEPTED: ["accepted"],
  APP_RUNNING: ["started", "good"],
  APP_COMPLETING: ["has nothing left"],
  APP_COMPLETED: ["completed", "good"],
  APP_FAILING: ["is failing", "bad"],
  APP_FAILED: ["failed", "bad"],
  APP_RESUMING: ["goes on without its gang", "warn"],
  APP_EXPIRED: ["expired"],
  APP_REJECT: ["rejected", "bad"],
  APP_REQUEST: ["asked for"],
  APP_ALLOC: ["was allocated", "good"],
  REQUEST_CANCEL: ["withdrew"],
  REQUEST_TIMEOUT: ["timed out waiting for", "warn"],
  ALLOC_CANCEL: ["released"],
  ALLOC_PREEMPT: ["lost to preemption", "bad"],
  ALLOC_TIMEOUT: ["lost to a timeout", "warn"],
  ALLOC_REPLACED: ["replaced placeholder", "order"],
  ALLOC_NODEREMOVED: ["lost with its node", "bad"],
  APP_CANNOTRUN_QUEUE: ["held by its queue's application cap", "quota"],
  APP_RUNNABLE_QUEUE: ["no longer held by its queue's cap"],
  APP_CANNOTRUN_QUOTA: ["held by a user's or group's application cap", "quota"],
  APP_RUNNABLE_QUOTA: ["no longer held by a user's or group's cap"],
  NODE_DECOMISSION: ["removed", "warn"],
  NODE_SCHEDULABLE: ["is now"],
  NODE_CAPACITY: ["resized"],
  "ADD NODE_ALLOC": ["runs"],
  "REMOVE NODE_ALLOC": ["no longer runs"],
  "ADD NODE_RESERVATION": ["reserved for", "warn"],
  "REMOVE NODE_RESERVATION": ["no longer reserved for"],
  QUEUE_MAX: ["has a new maximum"],
  QUEUE_GUARANTEED: ["has a new guarantee"],
  QUEUE_PREEMPTION: ["preempts down to its maximum", "bad"],
  "ADD QUEUE_DYNAMIC": ["created by a rule"],
  "REMOVE QUEUE_DYNAMIC": ["removed"],
  "ADD QUEUE_APP": ["took in"],
  "REMOVE QUEUE_APP": ["let go of"],
  "ADD DETAILS_NONE": ["added"],
  "REMOVE DETAILS_NONE": ["removed"],
};

byId("routine").addEventListener("change", refresh);
byId("event-type").addEventListener("change", refresh);

export async function events() {
  const routine = byId("routine").checked;
  const limit = routine ? SHOWN : FETCHED_FOR_FOLDING;
  const { items } = await get("events", { search: filters.search, type: byId("event-type").value, routine, limit });
  const groups = Map.groupBy(items.reverse(), routine ? (event) => event.id : likeness);
  const rows = [...groups.values()].slice(0, SHOWN).map(row);
  return () => show(byId("events"), rows.length ? rows : el("li.empty", null, "No events."));
}

// A job of a hundred tasks does everything a hundred times, which would push all else out of the feed.
function likeness({ time_ns: timeNs, type, change, detail, object, reference, message }) {
  const subject = type === "REQUEST" ? reference : detail === "NODE_RESERVATION" ? "" : object;
  return JSON.stringify([Math.floor(timeNs / 1e9), type, change, detail, subject, message?.split(" ")[0]]);
}

function row([event, ...alike]) {
  const { id, time_ns: timeNs, type, change, detail, object, reference, message } = event;
  const code = `${change} ${detail}`;
  const [words, tone] = WORDING[code] ?? WORDING[detail] ?? [code.toLowerCase().replaceAll("_", " ")];
  const isAsk = type === "REQUEST"; // whose events have no code of their own, only a message
  const text = isAsk
    ? [" ", named(message), el("span.quiet", null, " in ", named(reference))]
    : [` ${words} `, reference && named(reference), message && el("span.quiet", null, " ", named(message))];
  return el("li", { "data-id": id, "data-tone": isAsk ? "quota" : (tone ?? "plain"), title: `${type} ${code}` },
    el("time", null, timeOfDay(timeNs)),
    el("span", null, el("b", null, named(object)), text),
    alike.length > 0 && el("small", { title: `and ${count(alike.length)} alike` }, `+${count(alike.length)}`),
  );
}
