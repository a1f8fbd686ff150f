// The address holds the whole view, as #/page?name=value, so any link can be shared.
"use strict";

function currentPage() {
  return location.hash.slice(2).split("?")[0];
}

function parameters() {
  return new URLSearchParams(location.hash.split("?").slice(1).join("?"));
}

function parameter(name, fallback = null) {
  return parameters().get(name) ?? fallback;
}

/** A parameter that must be one of `choices`, a list of [value, label]. The first is the default. */
function choice(name, choices) {
  return (choices.find(([value]) => value === parameter(name)) ?? choices[0])[0];
}

function addressOf(page, query, changes) {
  for (const [name, value] of Object.entries(changes)) {
    query.delete(name);
    for (const one of [value].flat()) if (one != null && one !== "") query.append(name, one);
  }
  return `#/${page}${query.size ? "?" : ""}${query}`;
}

/** To another page, on the same branch and machine unless `changes` names others. */
function link(page, changes = {}) {
  return addressOf(page, new URLSearchParams(), { ...site.scope, ...changes });
}

/** Changes the view, and draws the page again. */
function go(changes) {
  location.hash = addressOf(currentPage(), parameters(), { ...site.scope, ...changes });
}

/** Notes a change that the caller draws itself. */
function remember(changes) {
  history.replaceState(null, "", addressOf(currentPage(), parameters(), { ...site.scope, ...changes }));
}
