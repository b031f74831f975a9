// Light, dark, or as the system has it.

import { byId } from "./dom.js";

const choice = byId("theme");

function apply() {
  document.documentElement.dataset.theme = choice.value;
  document.dispatchEvent(new Event("themechange"));
}

// A browser that blocks storage throws at any use of it; the choice then lasts until the page is closed.
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

withStorage((storage) => (choice.value = storage.getItem("yk-theme") ?? ""));
choice.addEventListener("change", () => {
  withStorage((storage) => storage.setItem("yk-theme", choice.value));
  apply();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", apply);
apply();
