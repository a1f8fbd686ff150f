// A field that takes any measured commit, by hash or tag, and suggests the newest.
"use strict";

const SUGGESTED_COMMITS = 300;

/** Sets the address's parameter `name`. `snapshot` is what its value was found to be. */
function commitPicker(track, name, label, value, snapshot, whenEmpty = "") {
  const { commits, tags } = track.branch;
  const suggestions = [
    ...tags.toReversed().map((tag) => [tag.name, "tag"]),
    ...commits.slice(0, track.newest + 1).slice(-SUGGESTED_COMMITS).reverse().map((commit) => [commit.short, commit.subject || day(commit.date)]),
  ];
  const tag = tags.find((one) => one.name === value);
  const found = snapshot && [
    tag && tag.depth !== snapshot.commit.depth && "The last result before the tag: ",
    commitLink(snapshot.commit), ` ${day(snapshot.commit.date)} ${snapshot.commit.subject}`,
  ];
  return h("div.picker",
    h("label", h("span", label), h("input", {
      value, list: `${name}-choices`, placeholder: "hash or tag", "data-key": name, spellcheck: "false", autocomplete: "off",
      "aria-invalid": String(Boolean(value) && !snapshot),
      onchange: (event) => go({ [name]: event.target.value.trim() }),
    })),
    h("datalist", { id: `${name}-choices` }, suggestions.map(([choiceValue, text]) => h("option", { value: choiceValue }, text))),
    h("p.hint", found || (value ? h("span.problem", `“${value}” is not one commit with results on this machine.`) : whenEmpty)),
  );
}
