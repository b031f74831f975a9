// The form that asks "would it fit?".

import { post } from "./api.js";
import { byId, el, named, show } from "./dom.js";
import { isBytes, resourceName, resourcesOf, sentence } from "./format.js";
import { totals } from "./overview.js";
import { chip, findings, section, victimList } from "./reasons.js";
import { filters } from "./state.js";

const form = byId("dry-run-form");
const baseUnits = (resource) => (resource === "vcore" ? 1000 : isBytes(resource) ? 2 ** 30 : 1);

byId("open-dry-run").addEventListener("click", () => {
  show(byId("dry-run-sizes"), resourcesOf({ vcore: 0, memory: 0 }, totals?.capacity ?? {}).map(sizeField));
  show(byId("dry-run-answer"));
  if (filters.queue) form.elements.queue.value = filters.queue;
  byId("dry-run").showModal();
});

function sizeField(resource) {
  const step = baseUnits(resource) === 1 ? 1 : "any";
  return el("label", { "data-id": resource },
    `${resourceName(resource)} each${isBytes(resource) ? " (GiB)" : ""}`,
    el("input", { type: "number", min: 0, step, value: resource === "vcore" ? 1 : 0, "data-resource": resource }),
  );
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { queue, user, count, preempt } = form.elements;
  const sizes = [...form.querySelectorAll("[data-resource]")].map(({ dataset: { resource }, value }) =>
    [resource, Math.round(Number(value) * baseUnits(resource))]);
  const job = {
    queue: queue.value || null,
    user: user.value,
    may_preempt: preempt.checked,
    tasks: [{ count: Number(count.value), resources: Object.fromEntries(sizes) }],
  };
  const refused = (error) => el("p.verdict", null, chip("error", "bad"), " ", named(`${sentence(error.message)}.`));
  show(byId("dry-run-answer"), await post("dry-run", job).then(answer, refused));
});

function answer(outcome) {
  if (outcome.starts_now) return el("p.verdict", null, chip("yes", "good"), " ", named(outcome.sentence));
  const verdict = outcome.queue
    ? [chip("not now", "warn"), " It would wait in ", named(outcome.queue), "."]
    : [chip("no", "bad"), " It would be rejected."];
  return [
    el("p.verdict", null, verdict),
    findings(outcome, totals?.time_ns ?? 0),
    outcome.victims.length > 0 && section("It would evict", victimList(outcome.victims)),
  ];
}
