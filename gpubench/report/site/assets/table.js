// Lists that are paged, sorted and searched. Only one page is ever in the document.
"use strict";

/** `name` prefixes the address's parameters. `draw` turns one page of items into elements. */
function paged(name, items, size, draw) {
  const holder = h("div");
  const last = Math.max(1, Math.ceil(items.length / size));
  const turnTo = (page) => {
    if (page < 1 || page > last) return;
    remember({ [`${name}-page`]: page > 1 ? page : null });
    show(page);
  };
  const show = (wanted) => {
    const page = Math.min(last, Math.max(1, Math.trunc(wanted) || 1));
    const turn = (label, to) => h("button", { "data-key": `${name} ${label}`, "aria-disabled": String(to < 1 || to > last), onclick: () => turnTo(to) }, label);
    const start = (page - 1) * size;
    const shown = `${(start + 1).toLocaleString("en")}–${Math.min(items.length, start + size).toLocaleString("en")}`;
    const count = h("span.hint", { role: "status" }, `${shown} of ${items.length.toLocaleString("en")}`);
    fill(holder, draw(items.slice(start, start + size)), last > 1 && h("div.pager", count, turn("Previous", page - 1), turn("Next", page + 1)));
  };
  show(Number(parameter(`${name}-page`)));
  return holder;
}

/**
 * A column is {key, label, cell(row), sortBy(row), numeric, minor}; a phone leaves out the minor ones.
 * `order` is a key, with "-" in front for descending. Rows with nothing to sort by go last.
 */
function table(name, columns, rows, { order = "", size = 25 } = {}) {
  const holder = h("div");
  const show = () => {
    const current = parameter(`${name}-sort`, order);
    const descending = current.startsWith("-");
    const sorted = columns.find((column) => column.sortBy && column.key === current.replace(/^-/, ""));
    const sortOn = (column) => {
      const reversed = column === sorted ? !descending : column.numeric;
      remember({ [`${name}-sort`]: (reversed ? "-" : "") + column.key, [`${name}-page`]: null });
      show();
    };
    const style = (column) => (column.numeric ? ".number" : "") + (column.minor ? ".minor" : "");
    const heading = (column) => h(
      `th${style(column)}`,
      { scope: "col", "aria-sort": column === sorted && (descending ? "descending" : "ascending") },
      column.sortBy ? h("button", { "data-key": `${name} ${column.key}`, onclick: () => sortOn(column) }, column.label) : column.label,
    );
    const line = (row) => h("tr", columns.map((column) => h(`td${style(column)}`, column.cell(row))));
    const draw = (page) => h("div.scroller", h("table", h("thead", h("tr", columns.map(heading))), h("tbody", page.map(line))));
    fill(holder, paged(name, sorted ? sortRows(rows, sorted.sortBy, descending) : rows, size, draw));
  };
  show();
  return holder;
}

const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

function sortRows(rows, sortBy, descending) {
  const keyed = rows.map((row) => [sortBy(row), row]);
  const isKnown = ([key]) => key != null && !Number.isNaN(key);
  const compare = ([a], [b]) => (descending ? -1 : 1) * (typeof a === "string" ? NATURAL_ORDER.compare(a, b) : a - b);
  return [...keyed.filter(isKnown).sort(compare), ...keyed.filter((one) => !isKnown(one))].map(([, row]) => row);
}

/** Calls `show` now, and at each keystroke, with the items whose id holds every word typed. */
function searchBox(items, show, pagedNames) {
  const search = (text) => {
    const words = text.toLowerCase().split(/\s+/);
    show(items.filter((item) => words.every((word) => item.id.toLowerCase().includes(word))));
  };
  const oninput = ({ target }) => {
    remember({ q: target.value, ...Object.fromEntries(pagedNames.map((name) => [`${name}-page`, null])) });
    search(target.value);
  };
  search(parameter("q", ""));
  return h("input", { type: "search", id: "search", placeholder: "Search cases  ( / )", "aria-label": "Search cases", "data-key": "search", value: parameter("q"), oninput });
}
