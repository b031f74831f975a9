// Numbers as people read them. Amounts arrive in base units: millicores and bytes.

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

export const count = (number) => whole.format(number);
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Not `amounts[resource]`, which for a resource named "constructor" would find something. */
export const amountOf = (amounts, resource) => (Object.hasOwn(amounts, resource) ? amounts[resource] : undefined);

export const isBytes = (resource) => /^(memory|ephemeral-storage|storage|hugepages-.*)$/.test(resource);

/** "nvidia.com/gpu" is "gpu". */
export const resourceName = (resource) => resource.split("/").at(-1) || resource;

export function resourcesOf(...amounts) {
  const rank = (resource) => (resource === "vcore" ? 0 : resource === "memory" ? 1 : 2);
  return [...new Set(amounts.flatMap(Object.keys))].sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}

// The divisor and the unit that suit an amount.
function unitFor(resource, amount) {
  if (!isBytes(resource)) return [resource === "vcore" ? 1000 : 1, ""];
  const power = Math.floor(Math.log2(Math.max(Math.abs(amount), 1)) / 10);
  return [1024 ** power, ` ${BYTE_UNITS[power]}`];
}

const number = (value) => (Math.abs(value) >= 100 ? whole : Math.abs(value) >= 1 ? short : small).format(value);

export function amount(resource, value) {
  const [divisor, unit] = unitFor(resource, value);
  return number(value / divisor) + (value ? unit : "");
}

/** "1.2 / 4 TiB" */
export function outOf(resource, value, limit) {
  const [divisor, unit] = unitFor(resource, limit || value);
  return `${number(value / divisor)} / ${number(limit / divisor)}${unit}`;
}

/** "2 vcore · 4 GiB · 1 gpu" */
export function amounts(values) {
  const spelt = (resource) =>
    amount(resource, values[resource]) + (resource === "memory" ? "" : ` ${resourceName(resource)}`);
  return resourcesOf(values).map(spelt).join(" · ");
}

export function duration(nanoseconds) {
  const seconds = Math.max(Math.floor(nanoseconds / 1e9), 0);
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${count(Math.floor(seconds / 86_400))} days`;
}

const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
export const timeOfDay = (nanoseconds) => clock.format(nanoseconds / 1e6);
