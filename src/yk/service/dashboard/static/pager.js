// One page of a list, and the buttons that turn it.

import { get } from "./api.js";
import { el, onAction } from "./dom.js";
import { count } from "./format.js";
import { refresh } from "./poll.js";

export class Pager {
  #offset = 0;
  #asked = "";

  constructor(route, limit) {
    this.route = route;
    this.limit = limit;
    onAction(`turn-${route}`, ({ offset }, button) => {
      if (button.ariaDisabled === "true") return;
      this.#offset = Number(offset);
      refresh();
    });
  }

  /** Other parameters start again at the first page; a list that has shrunk gives its last. */
  async get(parameters) {
    if (this.#asked !== JSON.stringify(parameters)) this.#offset = 0;
    this.#asked = JSON.stringify(parameters);
    const page = await get(this.route, { ...parameters, offset: this.#offset, limit: this.limit });
    if (page.items.length || !this.#offset) return page;
    this.#offset = Math.max(Math.ceil(page.total / this.limit) - 1, 0) * this.limit;
    return this.get(parameters);
  }

  controls({ offset, items, total }) {
    if (total <= this.limit) return [];
    // Not `disabled`, which would drop the keyboard's focus on reaching the last page.
    const turn = (sign, label, to) =>
      el("button", {
        "data-action": `turn-${this.route}`,
        "data-offset": to,
        "aria-label": label,
        "aria-disabled": to < 0 || to >= total,
      }, sign);
    return [
      el("span", null, `${count(offset + 1)}–${count(offset + items.length)} of ${count(total)}`),
      turn("‹", "Previous page", offset - this.limit),
      turn("›", "Next page", offset + this.limit),
    ];
  }
}
