// Making elements, and messages to the user. Text only ever becomes text nodes, never HTML.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [_kind]
 * @returns {T}
 */
export function byId(id, _kind) {
  return /** @type {T} */ (/** @type {unknown} */ (document.getElementById(id)));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const ICONS = {
  eye: "M2 10c4-7 12-7 16 0-4 7-12 7-16 0zm6 0a2 2 0 104 0 2 2 0 10-4 0",
  shut: "M2 8c4 6 12 6 16 0M5 11l-2 3m7-1.5V16m5-5l2 3",
  pen: "M4 16l1-4 8-8 3 3-8 8z",
  cross: "M6 6l8 8m0-8l-8 8",
};

/** @type {(icon: keyof typeof ICONS, title: string, onclick: () => void, className?: string) => HTMLElement} */
export function iconButton(icon, title, onclick, className = "") {
  const space = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(space, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.appendChild(document.createElementNS(space, "path")).setAttribute("d", ICONS[icon]);
  return element("button", { title, ariaLabel: title, onclick, className }, svg);
}

/** @type {(colour: number[]) => string} */
export const css = (colour) => `rgb(${colour.join(" ")})`;

/** @type {(colour: number[]) => HTMLElement} */
export function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = css(colour);
  return made;
}

/** @type {(text: string) => HTMLElement} */
export const name = (text) => element("span", { className: "name", title: text }, text);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(id: string, ...children: (Node | string)[]) => void} Shows `children`, or hides the element if there are none. */
export function fill(id, ...children) {
  byId(id).replaceChildren(...children);
  byId(id).hidden = children.length === 0;
}

/** @type {Map<string, string>} */
const problems = new Map();

/** @type {(topic: string, text?: string | null) => void} Shows a problem until it is reported again without a text. */
export function report(topic, text) {
  if (text) problems.set(topic, text);
  else problems.delete(topic);
  fill("banner", ...[...new Set(problems.values())].map((line) => element("p", {}, line)));
}

let toastTimer = 0;

/** @type {(text: string) => void} */
export function toast(text) {
  fill("toast", text);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => fill("toast"), 2500 + 40 * text.length);
}

/** @type {(...children: (Node | string)[]) => void} Puts a message over the whole page, or takes it away. */
export function cover(...children) {
  byId("cover-text").replaceChildren(...children);
  byId("cover").hidden = children.length === 0;
}

/** @type {(act: (key: string, event: KeyboardEvent) => void) => void} Calls `act` for keys that are not typed into a field. */
export function onKey(act) {
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement && event.target.type === "text";
    if (isTyping || event.altKey || !byId("cover").hidden) return;
    // On some layouts the number keys give other characters without Shift.
    const key = /^Digit\d$/.test(event.code) ? event.code.slice(-1) : event.key.toLowerCase();
    act(event.ctrlKey || event.metaKey ? `ctrl+${key}` : key, event);
  });
}
