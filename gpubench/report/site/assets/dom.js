// Building elements. Strings only ever become text nodes, so names and commit messages stay text.
"use strict";

/** `h("a.link", {href}, "text")`. Attributes and children that are null or false are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isSvg = ["svg", "polyline", "circle"].includes(tag);
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

/** Replaces an element's children, and keeps the keyboard on the control with the same `data-key`. */
function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focused) element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

function section(title, hint, controls, ...body) {
  const heading = h("div", h("h2", title), hint && h("p.hint", hint));
  return h("section", { "aria-label": title }, h("div.heading", heading, h("div.controls", controls)), body);
}

function empty(...message) {
  return h("p.empty", message);
}

function tile(label, value, detail) {
  return h("div.tile", h("dt", label), h("dd", h("span.figure", value), detail && h("span.hint", detail)));
}

/** `choices` is a list of [value, label]. */
function segmented(name, choices, current, choose) {
  const buttons = choices.map(([value, label]) =>
    h("button", { "aria-pressed": String(value === current), "data-key": `${name} ${value}`, onclick: () => choose(value) }, label),
  );
  return h("div.segmented", { role: "group", "aria-label": name }, buttons);
}

function dropdown(name, choices, current, choose) {
  const options = choices.map(([value, label]) => h("option", { value, selected: value === current }, label));
  return h("select", { "aria-label": name, "data-key": name, onchange: (event) => choose(event.target.value) }, options);
}

const BADGE_MARKS = {
  open: "▲", slower: "▲", suspect: "?", accepted: "✓", noise: "~", recovered: "↺", improved: "▼", faster: "▼",
  broken: "✕", fixed: "✓", unverified: "○", same: "=", new: "+", missing: "−",
};

/** Each state has a mark and a word besides its colour. */
function badge(state, label = state) {
  const mark = BADGE_MARKS[state];
  return h("span.badge", { "data-state": state }, mark && h("span", { "aria-hidden": "true" }, mark), label);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    groups.has(key) ? groups.get(key).push(item) : groups.set(key, [item]);
  }
  return groups;
}
